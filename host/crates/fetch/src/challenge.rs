//! Reads `WWW-Authenticate`, as RFC 9110 defines it.

use crate::text::unquote;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Challenge {
    Basic,
    Bearer {
        realm: String,
        service: Option<String>,
        /// One or more, separated by spaces.
        scope: Option<String>,
    },
}

/// A scheme with its parameters. Names are in lower case.
type Offer = (String, Vec<(String, String)>);

impl Challenge {
    /// Each header may hold several. A token is preferred to sending the password with every request.
    pub fn choose<'a>(headers: impl Iterator<Item = &'a str>) -> Option<Self> {
        let offers: Vec<_> = headers.flat_map(offers).collect();
        let bearer = offers.iter().filter(|(scheme, _)| scheme == "bearer").find_map(|(_, parameters)| {
            let get = |wanted: &str| {
                let found = parameters.iter().find(|(name, value)| name == wanted && !value.is_empty());
                found.map(|(_, value)| value.clone())
            };
            Some(Self::Bearer { realm: get("realm")?, service: get("service"), scope: get("scope") })
        });
        bearer.or_else(|| offers.iter().any(|(scheme, _)| scheme == "basic").then_some(Self::Basic))
    }
}

fn offers(mut rest: &str) -> Vec<Offer> {
    const MAX_WORDS: usize = 64;
    let mut offers: Vec<Offer> = Vec::new();
    for _ in 0..MAX_WORDS {
        rest = rest.trim_start_matches([',', ' ', '\t']);
        if rest.is_empty() {
            break;
        }
        let (word, after) = rest.split_at(rest.find([',', ' ', '\t', '=']).unwrap_or(rest.len()));
        let word = word.to_ascii_lowercase();
        if let Some(after) = after.trim_start().strip_prefix('=') {
            let (value, after) = value(after.trim_start());
            if let Some((_, parameters)) = offers.last_mut() {
                parameters.push((word, value));
            }
            rest = after;
        } else {
            offers.push((word, Vec::new()));
            rest = after;
        }
    }
    offers
}

/// Returns a quoted or a bare value, and what follows it.
fn value(text: &str) -> (String, &str) {
    unquote(text).unwrap_or_else(|| {
        let (value, rest) = text.split_once(',').unwrap_or((text, ""));
        (value.trim_end().to_owned(), rest)
    })
}

#[test]
fn a_challenge_is_read_however_it_is_written() {
    let bearer = |realm: &str, scope: Option<&str>| {
        Some(Challenge::Bearer { realm: realm.into(), service: None, scope: scope.map(Into::into) })
    };
    for (headers, expected) in [
        (&[r#"BASIC realm="a, Bearer realm=b""#][..], Some(Challenge::Basic)),
        (&[r#"Basic realm="a", Bearer realm="b",scope="c:pull,push d""#], bearer("b", Some("c:pull,push d"))),
        (&["Negotiate abc==", "Basic", r#"bearer error="say \"no\", ok" , Realm = b"#], bearer("b", None)),
        (&[r#"Bearer realm="b",scope="""#], bearer("b", None)),
        (&["Bearer", "Digest realm=a", "="], None),
    ] {
        assert_eq!(Challenge::choose(headers.iter().copied()), expected, "{headers:?}");
    }
}
