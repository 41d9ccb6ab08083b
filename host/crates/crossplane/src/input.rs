//! The function's input, a `KCLInput`. An unknown field or a wrong type is an error.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use fkw_program::{Compatibility, Config, Credentials, Problem, Switches};

use crate::decode::{Decode, Fields, Mistake, advice, closest};
use crate::value::{Map, Value, Writer};
use crate::{Request, Settings, SourceFrom, source_from};

const INSECURE_ANNOTATION: &str = "krm.kcl.dev/allow-insecure-source";
/// function-kcl ignores it, so going back takes no edit.
pub const COMPATIBILITY_ANNOTATION: &str = "krm.kcl.dev/compatibility";
/// The step credential that overrides `spec.credentials`.
pub(crate) const REGISTRY_CREDENTIAL: &str = "kcl-registry";

#[derive(Debug, Default)]
pub struct Input {
    /// Empty means the operator's default.
    pub source: String,
    pub source_from: Option<SourceFrom>,
    pub dependencies: String,
    pub config: Config,
    /// `spec.credentials`, with the step's `kcl-registry` credential laid over it.
    pub credentials: Credentials,
    /// Whether this request's sources may come by plain HTTP, or unverified TLS.
    pub insecure: bool,
    /// The annotation `krm.kcl.dev/compatibility`, which wins over the operator's setting.
    pub compatibility: Option<Compatibility>,
    pub target: Target,
    pub(crate) auto_ready: bool,
    pub(crate) order_deletion: bool,
    /// A `Struct` of the fields that are not empty, in the order of Kubernetes' `ObjectMeta`.
    pub(crate) metadata: Bytes,
    /// A `Struct`.
    pub(crate) params: Bytes,
    pub(crate) resources: Vec<Base>,
    /// Until it has been checked, and become `source_from`.
    written_source_from: Option<source_from::Written>,
    /// The names of the step's credentials that the program may read.
    pub(crate) step_credentials: BTreeSet<String>,
}

/// What the program's documents are used for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    Default,
    Resources,
    PatchDesired,
    PatchResources,
    Xr,
}

impl Target {
    const ALL: [Self; 5] =
        [Self::Default, Self::Resources, Self::PatchDesired, Self::PatchResources, Self::Xr];

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "Default",
            Self::Resources => "Resources",
            Self::PatchDesired => "PatchDesired",
            Self::PatchResources => "PatchResources",
            Self::Xr => "XR",
        }
    }
}

impl Decode<'_> for Target {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let name = <&str>::decode(value)?;
        let found = Self::ALL.into_iter().find(|target| target.name() == name);
        found.or(name.is_empty().then(Self::default)).ok_or_else(|| {
            let advice = advice(name, "targets", &Self::ALL.map(Self::name));
            Mistake::new(format!("unknown target {name:?}; {advice}"))
        })
    }
}

/// An entry of `spec.resources`.
#[derive(Debug, Default)]
pub(crate) struct Base {
    pub name: String,
    /// A `Struct` whose one entry, `base`, may be of any type. It is empty if there is no base.
    pub holder: Bytes,
}

impl Base {
    pub fn value(&self) -> Option<Value<'_>> {
        Map::trusted(&self.holder).get("base")
    }
}

impl Input {
    /// The error becomes a fatal result.
    pub fn read(request: &Request, settings: &Settings) -> Result<Self, Box<Problem>> {
        request.check().map_err(|invalid| Problem::from(invalid.to_string()))?;
        let mut input = Self::from_fields(request.input().into()).map_err(|mistake| {
            let text = format!("cannot get Function input from *v1.RunFunctionRequest: {mistake}");
            Problem { field: mistake.into_field(), ..text.into() }
        })?;
        override_from(request, &mut input.credentials);
        let source_from = input.written_source_from.take().map(|written| written.check(&input)).transpose();
        input.source_from = source_from.map_err(|why| invalid("spec.sourceFrom", why))?;
        if let Some((field, why)) = input.missing_field(settings) {
            return Err(invalid(&field, format!("Required value: {why}")));
        }
        input.check_base_names()?;
        input.check_step_credentials(request).map(|()| input)
    }

    /// Whether the XR chooses the program.
    pub fn runs_tenants_code(&self) -> bool {
        self.source_from.as_ref().is_some_and(|from| from.tenants_field().is_some())
    }

    fn check_base_names(&self) -> Result<(), Box<Problem>> {
        let mut names = BTreeSet::new();
        match self.resources.iter().enumerate().find(|(_, base)| !names.insert(&base.name)) {
            Some((index, Base { name, .. })) if self.target == Target::PatchResources => Err(invalid(
                &format!("spec.resources[{index}].name"),
                format!("{name:?} is used twice; give each resource a name of its own"),
            )),
            _ => Ok(()),
        }
    }

    fn check_step_credentials(&self, request: &Request) -> Result<(), Box<Problem>> {
        let Some(name) = self.step_credentials.iter().find(|name| request.credential(name).is_none()) else {
            return Ok(());
        };
        let others = request.message().credentials.keys().filter(|&other| other != name);
        let advice = match closest(name, others.map(String::as_str)) {
            Some(meant) => format!("did you mean {meant:?}?"),
            None => "add it to the step's `credentials`".to_owned(),
        };
        Err(invalid("spec.stepCredentials", format!("the step has no credential {name:?}; {advice}")))
    }

    fn from_fields(mut fields: Fields<'_>) -> Result<Self, Mistake> {
        fields.take::<&str>("apiVersion")?;
        fields.take::<&str>("kind")?;
        let Metadata(metadata) = fields.take("metadata")?;
        let spec: Self = fields.take("spec")?;
        fields.refuse_misplaced::<Self>("spec")?;
        fields.refuse_others()?;

        let insecure = Map::trusted(&metadata).text(&["annotations", INSECURE_ANNOTATION]);
        let insecure = ["ok", "yes", "true", "1", "on"].iter().any(|yes| yes.eq_ignore_ascii_case(insecure));
        let compatibility = declared_compatibility(Map::trusted(&metadata))?;
        Ok(Self { insecure, compatibility, metadata, ..spec })
    }

    fn missing_field(&self, settings: &Settings) -> Option<(String, &'static str)> {
        if self.source.is_empty() && self.source_from.is_none() && settings.default_source.is_empty() {
            return Some(("spec.source".into(), "kcl source cannot be empty"));
        }
        if self.target != Target::PatchResources {
            return None;
        }
        if self.resources.is_empty() {
            return Some(("spec.Resources".into(), "PatchResources target requires at least one resource"));
        }
        self.resources.iter().enumerate().find_map(|(index, base)| {
            if base.name.is_empty() {
                Some((format!("spec.Resources[{index}].name"), "name cannot be empty"))
            } else {
                base.holder
                    .is_empty()
                    .then(|| (format!("spec.Resources[{index}].base"), "base cannot be empty"))
            }
        })
    }
}

/// `field` is spelt as function-kcl's messages spell it, such as `spec.Resources[0].name`.
fn invalid(field: &str, why: String) -> Box<Problem> {
    let keys = field.replace("Resources", "resources").replace(']', "");
    let text = format!("invalid function input: {field}: {why}");
    Box::new(Problem { field: keys.split(['.', '[']).map(str::to_owned).collect(), ..text.into() })
}

fn declared_compatibility(metadata: Map<'_>) -> Result<Option<Compatibility>, Mistake> {
    let Some(Value::String(text)) = metadata.at(&["annotations", COMPATIBILITY_ANNOTATION]) else {
        return Ok(None);
    };
    text.parse().map(Some).map_err(|why: String| {
        Mistake::new(why).under_key(COMPATIBILITY_ANNOTATION).under_key("annotations").under_key("metadata")
    })
}

/// Decodes `spec`.
impl Decode<'_> for Input {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let target = fields.take("target")?;
        let input = Self {
            source: fields.take("source")?,
            written_source_from: fields.take("sourceFrom")?,
            dependencies: fields.take("dependencies")?,
            config: fields.take("config")?,
            credentials: fields.take("credentials")?,
            target,
            auto_ready: fields.take("autoReady")?,
            order_deletion: fields.take("orderDeletion")?,
            params: fields.take::<Map<'_>>("params")?.encode(),
            resources: fields.take("resources")?,
            step_credentials: fields.take::<Vec<_>>("stepCredentials")?.into_iter().collect(),
            ..Self::default()
        };
        fields.refuse_misplaced::<Config>("spec.config")?;
        fields.refuse_others().map(|()| input)
    }
}

impl Decode<'_> for Config {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let config = Self {
            arguments: fields.take("arguments")?,
            settings: fields.take("settings")?,
            overrides: fields.take("overrides")?,
            path_selectors: fields.take("pathSelectors")?,
            vendor: fields.take("vendor")?,
            switches: Switches {
                include_schema_type_path: false,
                sort_keys: fields.take("sortKeys")?,
                show_hidden: fields.take("showHidden")?,
                disable_none: fields.take("disableNone")?,
                strict_range_check: fields.take("strictRangeCheck")?,
            },
            debug: fields.take("debug")?,
        };
        fields.refuse_others().map(|()| config)
    }
}

impl Decode<'_> for Credentials {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let login = Self {
            url: fields.take("url")?,
            username: fields.take("username")?,
            password: fields.take("password")?,
        };
        fields.refuse_others().map(|()| login)
    }
}

fn override_from(request: &Request, credentials: &mut Credentials) {
    let Some(secret) = request.credential(REGISTRY_CREDENTIAL).filter(|it| it.contains_key("password"))
    else {
        return;
    };
    let Credentials { url, username, password } = credentials;
    for (key, field) in [("url", url), ("username", username), ("password", password)] {
        if let Some(bytes) = secret.get(key) {
            *field = String::from_utf8_lossy(bytes).into_owned();
        }
    }
}

impl Decode<'_> for Base {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let name = fields.take("name")?;
        let holder = fields
            .take::<Option<Value<'_>>>("base")?
            .map(|base| Writer::collect(|writer| writer.entry("base", |writer| writer.value(&base))));
        fields.refuse_others().map(|()| Self { name, holder: holder.unwrap_or_default() })
    }
}

#[derive(Default)]
struct Metadata(Bytes);

/// Checks that a value has type `T`, and says whether it holds anything.
type Check = for<'a> fn(Value<'a>) -> Result<bool, Mistake>;

const OBJECT_META: [(&str, Check); 15] = {
    let text: Check = |value| Ok(!<&str>::decode(value)?.is_empty());
    let number: Check = |value| Ok(f64::decode(value)? != 0.0);
    let text_map: Check = |value| Ok(!BTreeMap::<String, &str>::decode(value)?.is_empty());
    let texts: Check = |value| Ok(!Vec::<&str>::decode(value)?.is_empty());
    let maps: Check = |value| Ok(!Vec::<Map<'_>>::decode(value)?.is_empty());
    [
        ("name", text),
        ("generateName", text),
        ("namespace", text),
        ("selfLink", text),
        ("uid", text),
        ("resourceVersion", text),
        ("generation", number),
        ("creationTimestamp", text),
        ("deletionTimestamp", text),
        ("deletionGracePeriodSeconds", number),
        ("labels", text_map),
        ("annotations", text_map),
        ("ownerReferences", maps),
        ("finalizers", texts),
        ("managedFields", maps),
    ]
};

impl Decode<'_> for Metadata {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let mut filled = Vec::new();
        for (name, check) in OBJECT_META {
            if let Some(value) = fields.take::<Option<Value<'_>>>(name)?
                && check(value.clone()).map_err(|mistake| mistake.under_key(name))?
            {
                filled.push((name, value));
            }
        }
        fields.refuse_others()?;
        Ok(Self(Writer::collect(|writer| {
            filled.iter().for_each(|(name, value)| writer.entry(name, |writer| writer.value(value)));
        })))
    }
}
