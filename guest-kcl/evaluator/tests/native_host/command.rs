//! The arguments of `eval`.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_encoding::{Options, json, yaml};
use kcl_evaluator::{Compatibility, Format, OptionValue, Output};
use kcl_value::Value;

use super::NativeHost;

pub struct Command {
    pub files: Vec<String>,
    pub overrides: Vec<String>,
    /// Names and absolute paths.
    pub packages: Vec<(String, String)>,
    pub strict_range_check: bool,
    pub output: Output,
    pub compatibility: Compatibility,
}

impl Command {
    /// Gives the host the options that it finds.
    pub fn parse(host: &NativeHost, arguments: &[String]) -> Result<Command> {
        let output = Output {
            format: Format::Yaml,
            selectors: Vec::new(),
            focus: Vec::new(),
            sort_keys: false,
            show_hidden: false,
            disable_none: false,
            include_schema_type_path: false,
            is_inline_source: false,
            max_bytes: 64 << 20,
        };
        let mut command = Command {
            files: Vec::new(),
            overrides: Vec::new(),
            packages: Vec::new(),
            strict_range_check: false,
            output,
            compatibility: Compatibility::None,
        };
        for settings in arguments.windows(2).filter(|pair| pair[0] == "-Y") {
            command.apply_settings(host, &settings[1])?;
        }
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            match argument {
                "-n" | "--disable-none" => command.output.disable_none = true,
                "-k" | "--sort-keys" => command.output.sort_keys = true,
                "-H" | "--show-hidden" => command.output.show_hidden = true,
                "--inline-source" => command.output.is_inline_source = true,
                "-r" | "--strict-range-check" => command.strict_range_check = true,
                flag if flag.starts_with('-') => {
                    command.apply_flag(host, flag, arguments.next().unwrap_or_default())?
                }
                file => command.files.push(host.absolute(file)),
            }
        }
        Ok(command)
    }

    fn apply_flag(&mut self, host: &NativeHost, flag: &str, value: &str) -> Result<()> {
        match (flag, value, value.split_once('=')) {
            ("-D", _, Some((name, text))) => {
                host.set_option(name, OptionValue::Text(host.add_input(text.into())))
            }
            ("-E", _, Some((name, path))) => self.packages.push((name.into(), host.absolute(path))),
            ("-O", ..) => self.overrides.push(value.into()),
            ("-S", ..) => self.output.selectors.push(value.into()),
            ("--focus", ..) => self.output.focus.push(value.into()),
            ("--format", "json", _) => self.output.format = Format::Json,
            ("--format", "yaml", _) => self.output.format = Format::Yaml,
            ("--format", "protobuf", _) => self.output.format = Format::Protobuf,
            ("--compatibility", "none", _) => self.compatibility = Compatibility::None,
            ("--compatibility", "v0.12.2", _) => self.compatibility = Compatibility::UpToV0122,
            ("--compatibility", "v0.12.3", _) => self.compatibility = Compatibility::V0123,
            ("-Y", ..) => {}
            _ => return Err(Diagnostic::evaluation(format!("bad argument: {flag} {value}"))),
        }
        Ok(())
    }

    fn apply_settings(&mut self, host: &NativeHost, path: &str) -> Result<()> {
        let text = host
            .files
            .read(&host.absolute(path))
            .ok_or_else(|| Diagnostic::evaluation("no settings file"))?;
        let settings = yaml::decode(&String::from_utf8_lossy(&text))?;
        for option in items(&field(&settings, "kcl_options")) {
            let text = json::encode(&field(&option, "value"), &Options::default())?;
            self.apply_flag(host, "-D", &format!("{}={text}", field(&option, "key").to_text()?))?;
        }
        let setting = |name| field(&field(&settings, "kcl_cli_configs"), name);
        for (name, flag) in [("overrides", "-O"), ("path_selector", "-S")] {
            items(&setting(name))
                .iter()
                .try_for_each(|value| self.apply_flag(host, flag, &value.to_text()?))?;
        }
        self.strict_range_check |= setting("strict_range_check").is_truthy();
        self.output.disable_none |= setting("disable_none").is_truthy();
        self.output.sort_keys |= setting("sort_keys").is_truthy();
        self.output.show_hidden |= setting("show_hidden").is_truthy();
        self.output.include_schema_type_path |= setting("include_schema_type_path").is_truthy();
        Ok(())
    }
}

fn field(value: &Value, name: &str) -> Value {
    if let Value::Dict(dict) = value { dict.get(&name.into()).unwrap_or_default() } else { Value::Undefined }
}

fn items(value: &Value) -> Vec<Value> {
    if let Value::List(list) = value { list.iter().collect() } else { Vec::new() }
}
