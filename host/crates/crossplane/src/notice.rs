//! Things that function-kcl allows, but that an author seldom means.

use std::fmt;

use crate::Target;
use crate::decode::closest;

/// A successful response has no result of ours, so these are for logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    UnknownTarget(String),
    /// The output is one map that has neither `items` nor a `kind`.
    MissingItems,
    /// A composed resource of this kind has no name.
    UnnamedResource(String),
    /// The connection detail with this key is no string, so its whole document was dropped.
    DetailNotText(String),
    /// The connection detail with this key was cut where it stops being base64.
    DetailNotBase64(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownTarget(name) => {
                write!(formatter, "spec.target {name:?} is unknown, so Default is used")?;
                match closest(name, Target::ALL.map(Target::name)) {
                    Some(meant) => write!(formatter, "; did you mean {meant:?}?"),
                    None => Ok(()),
                }
            }
            Self::MissingItems => {
                formatter.write_str("the program sets no `items`, so its variables are taken as one document")
            }
            Self::UnnamedResource(kind) => write!(
                formatter,
                "a resource of kind {kind:?} is named \"\"; set metadata.name or the annotation {}",
                crate::annotations::NAME
            ),
            Self::DetailNotText(key) => write!(
                formatter,
                "connection detail {key:?} is not a string, so its CompositeConnectionDetails is ignored"
            ),
            Self::DetailNotBase64(key) => {
                write!(formatter, "connection detail {key:?} is not base64, so it is cut short")
            }
        }
    }
}
