//! Files and archives over HTTP, and origins that misbehave.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use fkw_fetch::{ErrorKind, Limits};
use fkw_sources::Settings;
use tar::{EntryType, Header};

use crate::origins::{ALICE, Reply, WebServer, archive, sha256};
use crate::support::{Ask, allowing, ask, fetching, resolver, trusting};

/// Sends these replies in turn, and then the last one again.
fn in_turn(replies: &'static [fn() -> Reply]) -> WebServer {
    let count = AtomicUsize::new(0);
    WebServer::https(move |_| replies[count.fetch_add(1, Ordering::SeqCst).min(replies.len() - 1)]())
}

#[tokio::test]
async fn every_kind_of_archive_is_unpacked() {
    let server = WebServer::https(|request| {
        let name = request.target[1..].replace("download", "app.zip");
        Reply::ok(archive(&name, &[("main.k", "top"), ("app-1.0/main.k", "inner")]))
    });
    let resolver = resolver(allowing(&[&server.host]));
    for suffix in ["tar", "zip", "tgz", "tbz2", "txz", "tzst", "tar.gz", "tar.bz2", "tar.xz", "tar.zst"] {
        assert_eq!(ask(format!("{}/app.{suffix}", server.url)).code(&resolver).await, "top", "{suffix}");
    }
    assert_eq!(ask(format!("{}/download//app-*?archive=zip", server.url)).code(&resolver).await, "inner");
    ask(format!("{}/app.zip?archive=tgz", server.url)).fails(&resolver, "damaged or of another format").await;
}

#[tokio::test]
async fn a_file_is_checked_against_its_checksum() {
    let server = WebServer::http(|_| Reply::ok("abc"));
    let resolver = resolver(allowing(&[&server.host]));
    let source = |query: &str| {
        ask(format!("{}/raw?token=alice-password&filename=main.k&checksum={query}", server.url))
    };
    for checksum in
        [&sha256(b"abc"), "md5:900150983CD24FB0D6963F7D28E17F72", "a9993e364706816aba3e25717850c26c9cd0d89d"]
    {
        assert_eq!(source(checksum).code(&resolver).await, "abc");
    }
    source(&sha256(b"abd")).fails(&resolver, "/raw: the download does not match its digest").await;
    assert!(server.seen().iter().all(|request| request.target == "/raw?token=alice-password"));
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar_of(entries: &[(&str, EntryType, usize)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, size) in entries {
        let mut header = Header::new_gnu();
        // `set_path` refuses the names that are wanted here.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size as u64);
        header.set_cksum();
        builder.append(&header, &*vec![b'#'; size]).unwrap();
    }
    builder.into_inner().unwrap()
}

#[tokio::test]
async fn a_bad_archive_is_refused() {
    let file = |name| (name, EntryType::Regular, 1);
    let two_files = tar_of(&[file("a.k"), file("b.k")]);
    let zeros = "\0".repeat(1 << 20);
    for (name, bytes, cause) in [
        ("a.tar", tar_of(&[file("a/../../b.k")]), "leads out of the archive"),
        ("a.tar", tar_of(&[file("/b.k")]), "leads out of the archive"),
        ("a.tar", tar_of(&[("a.k", EntryType::Symlink, 0)]), "may not hold a link"),
        ("a.tar", tar_of(&[("a\n.k", EntryType::Link, 0)]), "may not hold a link"),
        ("a.tar", tar_of(&[file("a"), file("a/b.k")]), "both a file and a directory"),
        ("a.tar", tar_of(&[file("a/b/c/d/e/f/g/h/i/j/k.k")]), "--max-source-files"),
        (
            "a.tgz",
            gzip(&tar_of(&[("x", EntryType::GNULongName, 300_000), file("a.k")])),
            "a header in it is larger",
        ),
        ("a.tar", two_files[..1024].to_vec(), "ends too early"),
        ("a.tgz", archive("a.tgz", &[("a.k", "1")])[..60].to_vec(), "damaged"),
        ("a.tgz", archive("a.tgz", &[("a.k", &zeros)]), "--max-source-size"),
        ("a.zip", archive("a.zip", &[("a.k", &zeros)]), "--max-source-size"),
        ("a.k", zeros.clone().into_bytes(), "--max-source-size"),
    ] {
        let server = WebServer::http(move |_| Reply::ok(bytes.clone()));
        let resolver =
            resolver(Settings { limits: Limits { bytes: 500_000, files: 10 }, ..allowing(&[&server.host]) });
        let error = ask(format!("{}/{name}", server.url)).fails(&resolver, cause).await;
        assert!(error.to_string().starts_with(&format!("source {}/{name}: ", server.url)), "{error}");
        assert_eq!(resolver.cached_bytes(), 0);
    }
}

#[tokio::test]
async fn a_passing_fault_is_retried() {
    let server = in_turn(&[
        || Reply { cut_off: true, ..Reply::ok("abcd") },
        || Reply::status(503).with("retry-after", "1"),
        || Reply::ok("abcd"),
    ]);
    let start = Instant::now();
    assert_eq!(ask(format!("{}/a.k", server.url)).code(&resolver(allowing(&[&server.host]))).await, "abcd");
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn an_origin_that_asks_for_a_long_pause_is_left_alone() {
    let server = in_turn(&[|| Reply::status(429).with("retry-after", "120")]);
    let resolver = resolver(allowing(&[&server.host]));
    for _ in 0..3 {
        ask(format!("{}/a.k", server.url)).fails(&resolver, "429 Too Many Requests").await;
    }
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test]
async fn a_cut_off_or_stalled_download_leaves_nothing_behind() {
    for (stalls, cause) in [(false, "cut off"), (true, "stalled")] {
        let server = WebServer::https(move |_| Reply { cut_off: true, stalls, ..Reply::ok("abcd") });
        let stall_timeout = Duration::from_secs(if stalls { 1 } else { 60 });
        let resolver =
            resolver(fetching(allowing(&[&server.host]), |fetch| fetch.stall_timeout = stall_timeout));
        let error = ask(format!("{}/a.k", server.url)).fails(&resolver, cause).await;
        assert_eq!((error.kind(), resolver.cached_bytes()), (ErrorKind::Unavailable, 0));
    }
}

#[tokio::test]
async fn a_slow_origin_delays_only_those_who_asked_for_it_and_only_until_their_deadline() {
    let server = WebServer::https(|request| {
        let is_slow = request.target == "/slow.k";
        Reply { cut_off: is_slow, stalls: is_slow, ..Reply::ok("quick") }
    });
    let resolver = resolver(fetching(allowing(&[&server.host]), |fetch| {
        fetch.stall_timeout = Duration::from_secs(3600)
    }));
    let slow = Ask {
        deadline: Some(Instant::now() + Duration::from_millis(300)),
        ..ask(format!("{}/slow.k", server.url))
    };
    assert_eq!(slow.fails(&resolver, "/slow.k: it had not arrived").await.kind(), ErrorKind::Deadline);
    assert_eq!(ask(format!("{}/quick.k", server.url)).code(&resolver).await, "quick");
}

#[tokio::test]
async fn each_redirect_is_judged_and_loses_the_login() {
    let (target, plain) =
        (WebServer::https(|_| Reply::ok("target")), WebServer::http(|_| Reply::ok("plain")));
    let (target_url, plain_url) = (target.url.clone(), plain.url.clone());
    let server = WebServer::https(move |request| match request.target.as_str() {
        "/away.k" => Reply::status(302).with("location", &target_url),
        "/plain.k" => Reply::status(302).with("location", &plain_url),
        _ => Reply::status(302).with("location", "/again.k"),
    });
    let source = |name| ask(format!("{}/{name}", server.url)).by(&server.host, ALICE);

    source("away.k").fails(&resolver(allowing(&[&server.host])), "loopback or link-local").await;
    assert!(target.seen().is_empty());

    let resolver = resolver(allowing(&[&server.host, &target.host, &plain.host]));
    assert_eq!(source("away.k").code(&resolver).await, "target");
    assert!(server.seen()[1].is_from(ALICE) && target.seen()[0].header("authorization").is_empty());
    source("plain.k").fails(&resolver, "from HTTPS to plain HTTP").await;
    source("again.k").fails(&resolver, "redirects more than 10 times").await;
}

#[tokio::test]
async fn a_server_that_is_gone_is_named() {
    let server = WebServer::https(|_| Reply::ok(""));
    let (source, resolver) = (ask(format!("{}/a.k", server.url)), resolver(allowing(&[&server.host])));
    let cause = format!("cannot reach {}", server.host);
    drop(server);
    assert_eq!(source.fails(&resolver, &cause).await.kind(), ErrorKind::Unavailable);
}

#[tokio::test]
async fn a_host_that_cannot_exist_is_named() {
    // A label this long cannot be put in a query, so no name server is asked.
    let host = format!("{}.invalid", "a".repeat(70));
    ask(format!("https://{host}/a.k")).fails(&resolver(trusting()), &format!("cannot reach {host}")).await;
}
