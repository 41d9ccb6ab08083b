//! Orders versions as leniently as KCL's package manager: `v1`, `1.31` and `1.0rc1` all count.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// Without trailing zeros, so that `1.0` is `1`.
    numbers: Vec<u64>,
    stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Preview(Vec<Identifier>),
    Release,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text).split('+').next()?;
        let (numbers, preview) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let mut numbers =
            numbers.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u64>>>()?;
        while numbers.pop_if(|number| *number == 0).is_some() {}
        let identifier =
            |text: &str| text.parse().map_or_else(|_| Identifier::Word(text.to_owned()), Identifier::Number);
        let stage = match preview {
            "" => Stage::Release,
            _ => Stage::Preview(preview.trim_start_matches('-').split('.').map(identifier).collect()),
        };
        Some(Self { numbers, stage })
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn orders_by_number_and_puts_previews_before_their_release() {
        let rising = ["0.9", "v1.0.0-alpha.2", "1.0.0-alpha.10", "1.0rc1", "v1", "1.9.9", "1.31", "1.31.2"];
        let versions = rising.map(|text| Version::parse(text).unwrap());
        assert!(versions.is_sorted_by(|a, b| a < b));
        assert_eq!(Version::parse("1.0.0+build"), Version::parse("1"));
        assert_eq!(["main", "", "1..2"].map(Version::parse), [None, None, None]);
    }
}
