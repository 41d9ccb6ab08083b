//! Keeps tokens, and renews each when half of its life has passed.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use fkw_scheduler::lock;

use crate::error::{ErrorKind, Result};

const MAX_TOKENS: usize = 64;
/// For a token that does not say when it ends. The clouds issue none for less.
const DEFAULT_LIFE: Duration = Duration::from_secs(15 * 60);
const MAX_LIFE: Duration = Duration::from_secs(12 * 3600);
/// A refusal renews no younger token, since any tenant can cause one.
const MIN_AGE: Duration = Duration::from_secs(60);

/// A token, and how long it lasts.
pub(super) type Expiring<T> = (T, Option<Duration>);

pub(super) fn time_until(end: SystemTime) -> Duration {
    end.duration_since(SystemTime::now()).unwrap_or_default()
}

pub(super) struct Tokens<T>(Mutex<HashMap<String, Kept<T>>>);

#[derive(Clone)]
struct Kept<T> {
    token: T,
    issued: Instant,
    renew_after: Duration,
    life: Duration,
}

impl<T> Default for Tokens<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Tokens<T> {
    /// Each caller renews in its own turns, so that none waits behind another tenant's work.
    pub async fn get(&self, key: &str, renew: impl Future<Output = Result<Expiring<T>>>) -> Result<T> {
        let kept = lock(&self.0).get(key).cloned();
        if let Some(kept) = kept.filter(|kept| kept.issued.elapsed() < kept.renew_after) {
            return Ok(kept.token);
        }
        let issued = Instant::now();
        let (token, life) = match renew.await {
            Ok(renewed) => renewed,
            Err(error) if error.is_outage() => {
                // Looked up again, since another caller may have been refused meanwhile.
                let kept = lock(&self.0).get(key).cloned();
                return kept.filter(|it| it.issued.elapsed() < it.life).map(|it| it.token).ok_or(error);
            }
            // One tenant's limit says nothing about the token that all share.
            Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
            Err(error) => {
                lock(&self.0).remove(key);
                return Err(error);
            }
        };
        let (life, mut tokens) = (life.unwrap_or(DEFAULT_LIFE).min(MAX_LIFE), lock(&self.0));
        tokens.insert(key.to_owned(), Kept { token: token.clone(), issued, renew_after: life / 2, life });
        if tokens.len() > MAX_TOKENS
            && let Some(oldest) = tokens.values().map(|kept| kept.issued).min()
        {
            tokens.retain(|_, kept| kept.issued > oldest);
        }
        Ok(token)
    }

    pub fn renew_soon(&self, key: &str) {
        if let Some(kept) = lock(&self.0).get_mut(key) {
            kept.renew_after = kept.renew_after.min(MIN_AGE);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[tokio::test]
    async fn a_token_is_renewed_at_half_its_life_and_outlasts_an_outage_until_its_end() {
        let tokens = Tokens::default();
        let get = async |reply: Result<u8>| {
            tokens.get("", async { Ok((reply?, Some(Duration::from_secs(200)))) }).await.ok()
        };
        let pass = |seconds| lock(&tokens.0).get_mut("").unwrap().issued -= Duration::from_secs(seconds);
        let down = || Err(Error::unavailable("down"));
        assert_eq!(get(Ok(1)).await, Some(1));
        pass(70);
        assert_eq!(get(Ok(2)).await, Some(1));
        pass(40);
        assert_eq!([get(Err(Error::limit("full"))).await, get(down()).await], [None, Some(1)]);
        assert_eq!([get(Err(Error::refused("no"))).await, get(down()).await], [None, None]);
        assert_eq!(get(Ok(3)).await, Some(3));
        tokens.renew_soon("");
        assert_eq!(get(Ok(4)).await, Some(3));
        pass(70);
        assert_eq!(get(Ok(5)).await, Some(5));
        pass(200);
        assert_eq!(get(down()).await, None);

        for key in 0..2 * MAX_TOKENS {
            tokens.get(&key.to_string(), async { Ok((0, None)) }).await.unwrap();
        }
        assert!(lock(&tokens.0).len() <= MAX_TOKENS);
    }
}
