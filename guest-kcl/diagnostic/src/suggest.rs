//! Finds the name that a misspelling was probably meant to be.

/// Comparing costs the product of two lengths, and nobody types a longer name.
const LONGEST_NAME: usize = 100;

/// The closest of `known`, if at most a third of `misspelt` has to change. Case is ignored.
pub fn nearest_name<S: AsRef<str>>(misspelt: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    if misspelt.len() > LONGEST_NAME {
        return None;
    }
    let wanted = misspelt.to_lowercase();
    let allowed = wanted.chars().count() / 3;
    known
        .into_iter()
        .filter(|name| name.as_ref() != misspelt && name.as_ref().len().abs_diff(misspelt.len()) <= allowed)
        .map(|name| (strsim::osa_distance(&wanted, &name.as_ref().to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::nearest_name;

    #[test]
    fn finds_swapped_letters_and_wrong_case() {
        assert_eq!(nearest_name("nmae", ["kind", "name"]), Some("name"));
        assert_eq!(nearest_name("apiversion", ["apiVersion"]), Some("apiVersion"));
    }

    #[test]
    fn offers_nothing_that_is_far_off() {
        assert_eq!(nearest_name("a", ["b"]), None);
        assert_eq!(nearest_name("region", ["replicas"]), None);
    }
}
