//! What ends access to a source that has been fetched, and what is only an outage.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fkw_sources::Settings;

use crate::origins::{ALICE, Reply, Repository, Seen, WebServer, archive, one_package};
use crate::support::{Folder, allowing, ask, eventually, fetching, resolver};

type Page = fn(&Seen) -> Option<Reply>;

fn typed(status: u16, media_type: &str, body: &str) -> Option<Reply> {
    Some(Reply { status, ..Reply::ok(body) }.with("content-type", media_type))
}

const MAINTENANCE: Page = |_| typed(200, "text/html", "<html>Back soon</html>");

const OUTAGES: [Page; 9] = [
    MAINTENANCE,
    |_| typed(200, "text/html", "Back soon"),
    |_| typed(200, "application/json", r#"{"status": "maintenance"}"#),
    |_| Some(Reply::ok("")),
    |_| typed(404, "text/plain", "404 page not found"),
    |_| typed(404, "text/html", "<html>No such project page</html>"),
    |_| typed(404, "application/json", r#"{"message": "no Route matched with those values"}"#),
    |_| Some(Reply::status(302).with("location", "http://127.0.0.1:1/")),
    |_| Some(Reply::status(400)),
];

/// An origin behind an ingress, which can be told to answer in its place.
struct Ingress {
    server: WebServer,
    page: Arc<Mutex<Page>>,
    answered: Arc<AtomicUsize>,
    repository: Arc<Repository>,
}

impl Ingress {
    fn start() -> Self {
        let (page, answered) = (Arc::new(Mutex::new((|_| None) as Page)), Arc::<AtomicUsize>::default());
        let repository = Arc::new(Repository::start());
        repository.commit(&[("main.k", "code")]);
        let (registry, zip) = (one_package(None), archive("a.zip", &[("main.k", "code")]));
        let (shown, count, git) = (page.clone(), answered.clone(), repository.clone());
        let server = WebServer::https(move |request| {
            let page = shown.lock().unwrap()(request).inspect(|_| _ = count.fetch_add(1, SeqCst));
            page.unwrap_or_else(|| match request.target.as_str() {
                "/a.k" => Reply::ok("code"),
                "/a.zip" => Reply::ok(zip.clone()),
                "/v2/app/tags/list" => Reply::ok(r#"{"tags": ["1"]}"#),
                target if target.starts_with("/v2/") => registry(request),
                _ => git.answer(request),
            })
        });
        Self { server, page, answered, repository }
    }

    /// Fetches a source, shows the page, and returns whether the source is still served after a check.
    async fn survives(&self, source: &str, page: Page, grace_period: Duration) -> bool {
        let host = &self.server.host;
        *self.page.lock().unwrap() = |_| None;
        let refresh_interval = Duration::from_millis(20);
        let resolver = resolver(Settings { refresh_interval, grace_period, ..allowing(&[host]) });
        let source = ask(source.replace("HOST", host));
        assert_eq!(source.code(&resolver).await, "code");
        let before = self.answered.load(SeqCst);
        *self.page.lock().unwrap() = page;
        let mut is_served = true;
        // No check takes more than three requests.
        eventually(async || {
            let has_been_checked = self.answered.load(SeqCst) > before + 6;
            match source.result(&resolver).await {
                Ok(program) => assert_eq!(crate::support::code(&program), "code"),
                Err(_) => is_served = false,
            }
            has_been_checked || !is_served
        })
        .await;
        is_served
    }
}

const GIT: &str = "git::https://HOST/public/repo.git";
const OCI: &str = "oci://HOST/app:1";
const FILE: &str = "https://HOST/a.k";
const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn what_needed_no_login_outlasts_any_outage() {
    let ingress = Ingress::start();
    for source in [GIT, OCI, "oci://HOST/app", FILE, "https://HOST/a.zip"] {
        for (index, page) in OUTAGES.into_iter().enumerate() {
            assert!(ingress.survives(source, page, Duration::ZERO).await, "{source} {index}");
        }
    }
    let firewall: Page = |_| typed(403, "text/html", "<html>Blocked</html>");
    let after_greeting: Page = |request| (request.method == "POST").then(|| Reply::ok(""));
    for (source, page) in [(GIT, firewall), (OCI, firewall), (GIT, after_greeting)] {
        assert!(ingress.survives(source, page, Duration::ZERO).await, "{source}");
    }
}

#[tokio::test]
async fn what_needed_a_login_outlasts_an_outage_for_the_grace_period() {
    let (ingress, login) = (Ingress::start(), format!("{}:{}@", ALICE.0, ALICE.1));
    for source in [format!("git::https://{login}HOST/private/repo.git"), format!("https://{login}HOST/a.k")] {
        assert!(ingress.survives(&source, MAINTENANCE, HOUR).await, "{source}");
        assert!(!ingress.survives(&source, MAINTENANCE, Duration::ZERO).await, "{source}");
    }
    // The server never asked for it.
    assert!(
        ingress.survives(&GIT.replace("HOST", &format!("{login}HOST")), MAINTENANCE, Duration::ZERO).await
    );
}

#[tokio::test]
async fn the_origins_own_refusal_ends_access_at_once() {
    let ingress = Ingress::start();
    let challenge: Page = |_| Some(Reply::status(401).with("www-authenticate", "Basic"));
    let refusals: [(&str, Page); 9] = [
        (OCI, |_| typed(404, "application/json", r#"{"errors": [{"code": "MANIFEST_UNKNOWN"}]}"#)),
        (OCI, |_| typed(403, "application/json", r#"{"errors": [{"code": "DENIED"}]}"#)),
        (OCI, challenge),
        (GIT, challenge),
        (GIT, |_| typed(404, "text/plain; charset=utf-8", "Repository not found.")),
        (GIT, |_| typed(200, "application/x-git-upload-pack-advertisement", "000fERR blocked")),
        (FILE, challenge),
        (FILE, |_| Some(Reply::status(403))),
        (FILE, |_| Some(Reply::status(410))),
    ];
    for (index, (source, page)) in refusals.into_iter().enumerate() {
        assert!(!ingress.survives(source, page, HOUR).await, "{index}");
    }

    *ingress.page.lock().unwrap() = |_| None;
    let (repository, host) = (&ingress.repository, &ingress.server.host);
    let resolver = resolver(Settings { refresh_interval: Duration::from_millis(20), ..allowing(&[host]) });
    repository.git("branch old");
    let [branch, whole] = ["?ref=old", ""].map(|suffix| ask(GIT.replace("HOST", host) + suffix));
    assert_eq!([branch.code(&resolver).await, whole.code(&resolver).await], ["code"; 2]);
    repository.git("branch --delete old");
    eventually(async || branch.result(&resolver).await.is_err()).await;
    std::fs::remove_dir_all(&repository.work_tree).unwrap();
    eventually(async || whole.result(&resolver).await.is_err()).await;
}

#[tokio::test]
async fn a_page_is_never_taken_for_a_source_and_a_command_keeps_its_saved_copy() {
    let (ingress, folder) = (Ingress::start(), Folder::with(&[]));
    let host = &ingress.server.host;
    let settings = Settings { refresh_interval: Duration::from_nanos(1), ..allowing(&[host]) };
    let next_run =
        || resolver(fetching(settings.clone(), |it| it.cache_directory = Some(folder.at("cache").into())));
    for source in [GIT, OCI, FILE, "https://HOST/a.zip"].map(|source| ask(source.replace("HOST", host))) {
        *ingress.page.lock().unwrap() = MAINTENANCE;
        let cold = next_run();
        source.fails(&cold, &format!("source {}: ", source.source)).await;
        assert_eq!(cold.cached_bytes(), 0);
        for page in [|_: &Seen| None, MAINTENANCE] {
            *ingress.page.lock().unwrap() = page;
            assert_eq!(source.code(&next_run()).await, "code");
        }
    }
}
