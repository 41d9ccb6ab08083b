//! Numbers with a suffix, such as `1Ki`.

const SUFFIXES: [(&str, f64); 14] = [
    ("n", 1e-9),
    ("u", 1e-6),
    ("m", 1e-3),
    ("k", 1e3),
    ("K", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("P", 1e15),
    ("Ki", (1u64 << 10) as f64),
    ("Mi", (1u64 << 20) as f64),
    ("Gi", (1u64 << 30) as f64),
    ("Ti", (1u64 << 40) as f64),
    ("Pi", (1u64 << 50) as f64),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantity {
    count: i64,
    suffix: &'static str,
    factor: f64,
}

impl Quantity {
    /// None if KCL has no such suffix.
    pub fn new(count: i64, suffix: &str) -> Option<Quantity> {
        let &(suffix, factor) = SUFFIXES.iter().find(|(known, _)| *known == suffix)?;
        Some(Quantity { count, suffix, factor })
    }

    pub fn to_float(self) -> f64 {
        self.count as f64 * self.factor
    }
}

impl std::fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{}", self.count, self.suffix)
    }
}
