//! Black-box tests: each starts the built binary, and talks to it as a user or Crossplane would.

mod command_line;
mod compare;
mod eval;
mod examples;
mod golden;
mod manual;
mod monitoring;
mod package;
mod policy;
mod projects;
mod render;
mod sandbox;
mod server;
mod sources;
mod support;
mod test_command;
mod tutorial;
