//! Reads the policy again when it changes.

use std::sync::Arc;
use std::time::Duration;

use fkw_policy::{Policy, PolicyFile};

const INTERVAL: Duration = Duration::from_secs(1);

/// The thread lives as long as the process. Parsing a long policy must not hold up a network thread.
pub fn start(file: Arc<PolicyFile>) -> std::io::Result<()> {
    announce(&file.current());
    let watch = move || {
        loop {
            std::thread::sleep(INTERVAL);
            match file.reload() {
                Some(Ok(policy)) => announce(&policy),
                Some(Err(error)) => {
                    tracing::error!(error, "cannot load the policy; the last good one serves")
                }
                None => {}
            }
        }
    };
    std::thread::Builder::new().name("policy".into()).spawn(watch).map(drop)
}

fn announce(policy: &Policy) {
    tracing::info!(mode = policy.mode.name(), entries = policy.entry_count(), "loaded the policy");
}
