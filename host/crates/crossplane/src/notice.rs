//! Things that function-kcl allows, but that an author seldom means.

use std::fmt;

use crate::annotations;

/// How many resources a notice names.
const MAX_NAMES: usize = 8;

/// A successful response has no result of ours, so these are for logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The input has `spec.resources`, and a target that does not read it.
    UnusedBases,
    /// The output is one map that has neither `items` nor a `kind`.
    MissingItems {
        /// A variable whose name is nearly that.
        near_miss: Option<String>,
    },
    /// The composed resource at this index of `items` has no name.
    UnnamedResource { index: usize, kind: String },
    /// The document at this index of `items` has the XR's type and the ready annotation.
    ReadyOnXr { index: usize },
    /// A document took the place of an earlier step's resource of another kind.
    ReplacedOtherKind { name: String },
    /// The `RequiredResources` selector with this key has `matchLabels` and `matchNamespace`.
    NamespaceIgnored { key: String },
    /// The selector with this key has an empty name and no labels.
    EmptySelectorName { key: String },
    /// The document at this index of `items` has an annotation that was probably meant to be one of ours.
    WrongAnnotation { index: usize, written: String, meant: &'static str },
    /// No Usage can say that a namespaced resource uses a cluster-scoped one.
    NoUsage { by: String, of: String },
    /// These resources are observed and not desired. Only the pipeline's last step decides their fate,
    /// and a function is not told whether it is that one.
    Undesired { names: Vec<String>, more: usize },
}

impl Notice {
    pub(crate) fn undesired<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<Self> {
        let first: Vec<_> = names.by_ref().take(MAX_NAMES).cloned().collect();
        (!first.is_empty()).then(|| Self::Undesired { names: first, more: names.count() })
    }

    /// Text that the program probably holds at the place of the mistake.
    pub fn source_text(&self) -> Option<&str> {
        match self {
            Self::WrongAnnotation { written, .. } => Some(written),
            _ => None,
        }
    }

    /// The field of the input that it is about. `None` means the program.
    pub fn input_field(&self) -> Option<&'static str> {
        matches!(self, Self::UnusedBases).then_some("spec.resources")
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnusedBases => {
                formatter.write_str("only the target PatchResources reads these resources; set spec.target")
            }
            Self::MissingItems { near_miss } => {
                formatter
                    .write_str("the program sets no `items`, so its variables are taken as one document")?;
                match near_miss {
                    Some(name) => write!(formatter, "; should {name:?} be `items`?"),
                    None => Ok(()),
                }
            }
            Self::UnnamedResource { index, kind } => write!(
                formatter,
                "items[{index}], of kind {kind:?}, has no name; set metadata.name or the annotation {}",
                annotations::NAME
            ),
            Self::ReadyOnXr { index } => write!(
                formatter,
                "items[{index}] is the XR, on which {} does nothing; use a CompositeReadiness document",
                annotations::READY
            ),
            Self::ReplacedOtherKind { name } => write!(
                formatter,
                "{name:?} replaces an earlier step's resource of another kind; to keep both, set the annotation {}",
                annotations::NAME
            ),
            Self::NamespaceIgnored { key } => write!(
                formatter,
                "the requirement {key:?} matches its labels in every namespace; write namespace, not matchNamespace"
            ),
            Self::EmptySelectorName { key } => {
                write!(
                    formatter,
                    "the requirement {key:?} has an empty name, so it matches everything of its kind"
                )
            }
            Self::WrongAnnotation { index, written, meant } => {
                write!(
                    formatter,
                    "the annotation {written:?} of items[{index}] has no effect; did you mean {meant:?}?"
                )
            }
            Self::NoUsage { by, of } => write!(
                formatter,
                "no Usage can protect the cluster-scoped {of:?} for the namespaced {by:?}, so their deletion is not ordered"
            ),
            Self::Undesired { names, more } => {
                formatter.write_str(
                    "unless a later step adds them, Crossplane will delete the observed resources",
                )?;
                for (index, name) in names.iter().enumerate() {
                    write!(formatter, "{} {name:?}", if index == 0 { "" } else { "," })?;
                }
                if *more > 0 { write!(formatter, " and {more} more") } else { Ok(()) }
            }
        }
    }
}
