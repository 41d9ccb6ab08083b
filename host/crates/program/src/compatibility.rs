//! The function-kcl release whose resources a program is to give.

use std::fmt;
use std::str::FromStr;

/// Releases that embed the same KCL are one variant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Compatibility {
    /// KCL 0.13.2, less its bugs.
    #[default]
    None,
    /// function-kcl v0.12.2 and earlier, which have KCL 0.12.3 or older.
    UpToV0122,
    /// function-kcl v0.12.3, which has KCL 0.12.5.
    V0123,
}

impl Compatibility {
    /// The releases that the guard tries, the most widely used first.
    pub const RELEASES: [Self; 2] = [Self::UpToV0122, Self::V0123];
}

impl FromStr for Compatibility {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str = "expected none, or a function-kcl release up to v0.12.3, such as v0.12.1";
        match version(text) {
            Some(version) if version <= [0, 12, 2] => Ok(Self::UpToV0122),
            Some([0, 12, 3]) => Ok(Self::V0123),
            Some(_) => Err(format!("{EXPECTED}, found the later release {text:?}, whose KCL is not known")),
            None if text == "none" => Ok(Self::None),
            None => Err(format!("{EXPECTED}, found {text:?}")),
        }
    }
}

/// The `v` is required, because `0.12.3` may mean KCL's version, which function-kcl v0.12.2 has.
fn version(text: &str) -> Option<[u32; 3]> {
    let number = |part: &str| part.parse().ok().filter(|number: &u32| number.to_string() == part);
    let mut parts = text.strip_prefix('v')?.split('.').map(number);
    let version = [parts.next()??, parts.next()??, parts.next()??];
    parts.next().is_none().then_some(version)
}

/// Writes a value that `from_str` accepts.
impl fmt::Display for Compatibility {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::None => "none",
            Self::UpToV0122 => "v0.12.2",
            Self::V0123 => "v0.12.3",
        })
    }
}
