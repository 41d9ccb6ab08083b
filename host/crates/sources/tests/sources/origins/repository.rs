//! A git repository, served by `git http-backend`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{ALICE, Reply, Seen, Sources, WebServer, run, write_files};

/// It is served at `/public/repo.git`; to Alice alone at `/private/repo.git`; by version 0 of the
/// protocol at `/old/repo.git`; and through a redirect at `/moved/repo.git`.
pub struct Repository {
    pub server: WebServer,
    pub work_tree: PathBuf,
    _directory: TempDir,
}

impl Repository {
    pub fn start() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (root, work_tree) = (directory.path().to_owned(), directory.path().join("repo.git"));
        run(git(&root).args(["init", "--quiet", "--initial-branch=main", "repo.git"]));
        Self {
            server: WebServer::https(move |request| answer(&root, request)),
            work_tree,
            _directory: directory,
        }
    }

    /// `door` is `public`, `private`, `old` or `moved`.
    pub fn url(&self, door: &str) -> String {
        format!("{}/{door}/repo.git", self.server.url)
    }

    /// Commits these files and all else in the work tree, and returns the commit's id.
    pub fn commit(&self, files: Sources<'_>) -> String {
        write_files(&self.work_tree, files);
        self.git("add --all");
        self.git("commit --quiet --message=change");
        self.git("rev-parse HEAD")
    }

    pub fn git(&self, arguments: &str) -> String {
        run(git(&self.work_tree).args(arguments.split(' ')))
    }
}

fn git(directory: &Path) -> Command {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.org"]).current_dir(directory);
    command
}

fn answer(root: &Path, request: &Seen) -> Reply {
    let (door, rest) = request.target[1..].split_once('/').unwrap();
    match door {
        "moved" => return Reply::status(301).with("location", &format!("/public/{rest}")),
        "private" if !request.is_from(ALICE) => return Reply::status(401).with("www-authenticate", "Basic"),
        _ => {}
    }
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut backend = git(root);
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("GIT_PROTOCOL", if door == "old" { "" } else { request.header("git-protocol") }),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", &format!("/{path}")),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", request.header("content-type")),
    ]);
    let mut backend =
        backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    backend.stdin.take().unwrap().write_all(&request.body).unwrap();
    let output = backend.wait_with_output().unwrap().stdout;

    let (head, body) =
        output.split_at(output.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4);
    let mut reply = Reply::ok(body);
    for (name, value) in str::from_utf8(head).unwrap().lines().filter_map(|line| line.split_once(": ")) {
        match name {
            "Status" => reply.status = value[..3].parse().unwrap(),
            _ => reply = reply.with(name, value),
        }
    }
    reply
}
