//! An entry's `limits`. Each takes the place of the server's own.

use std::num::NonZeroU32;
use std::time::Duration;

use fkw_program::Size;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// As `--max-memory`: the evaluator's stack alone takes 8 MiB, and an instance can address 4 GiB.
const MEMORY: std::ops::RangeInclusive<usize> = 16 << 20..=4 << 30;
const MAX_TIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const MAX_WEIGHT: u32 = 100;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    #[serde(deserialize_with = "time")]
    pub cpu_time: Option<Duration>,
    /// In bytes.
    #[serde(deserialize_with = "memory")]
    pub memory: Option<usize>,
    /// A response's shorter TTL is raised to this.
    #[serde(rename = "minTTL", deserialize_with = "time")]
    pub min_ttl: Option<Duration>,
    /// The tenant's share of a busy server, where others have 1.
    #[serde(deserialize_with = "weight")]
    pub weight: Option<NonZeroU32>,
}

fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(from)?;
    match humantime::parse_duration(&text) {
        Ok(time) if !time.is_zero() && time <= MAX_TIME => Ok(Some(time)),
        _ => Err(D::Error::custom(format!(
            "expected a time above zero and up to a year, such as 500ms or 30s, found {text:?}"
        ))),
    }
}

fn memory<'de, D: Deserializer<'de>>(from: D) -> Result<Option<usize>, D::Error> {
    let Size(size) = String::deserialize(from)?.parse().map_err(D::Error::custom)?;
    if !MEMORY.contains(&size) {
        let (least, most) = (Size(*MEMORY.start()), Size(*MEMORY.end()));
        return Err(D::Error::custom(format!("expected from {least} to {most}, found {}", Size(size))));
    }
    Ok(Some(size))
}

fn weight<'de, D: Deserializer<'de>>(from: D) -> Result<Option<NonZeroU32>, D::Error> {
    match u32::deserialize(from)? {
        weight @ 1..=MAX_WEIGHT => Ok(NonZeroU32::new(weight)),
        weight => Err(D::Error::custom(format!("expected a weight from 1 to {MAX_WEIGHT}, found {weight}"))),
    }
}
