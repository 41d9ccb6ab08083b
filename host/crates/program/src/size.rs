//! A number of bytes, as people write it.

use std::fmt;
use std::str::FromStr;

const UNITS: [(&str, usize); 3] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub usize);

/// A unit is required, because a bare `256` could mean bytes or MiB. Kubernetes' `Mi` is accepted too.
impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a whole number and B, KiB, MiB or GiB, such as 64MiB";
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).ok_or(EXPECTED)?);
        let unit = unit.trim_start();
        let mut units = UNITS.into_iter().chain([("B", 1)]);
        let (_, scale) =
            units.find(|(name, _)| *name == unit || name.get(..2) == Some(unit)).ok_or(EXPECTED)?;
        let number: usize = digits.parse().map_err(|_| EXPECTED)?;
        number.checked_mul(scale).map(Self).ok_or("it is too large")
    }
}

/// Exact if that is short, and otherwise to one decimal place.
impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS.into_iter().find(|(_, scale)| self.0 >= *scale) {
            Some((unit, scale)) if self.0.is_multiple_of(scale) => {
                write!(formatter, "{}{unit}", self.0 / scale)
            }
            Some((unit, scale)) => write!(formatter, "{:.1}{unit}", self.0 as f64 / scale as f64),
            None => write!(formatter, "{}B", self.0),
        }
    }
}
