//! `pack`: a bundle and its sources, for any tool to apply.

use clap::{ArgAction, Args};
use serde_json::Value;

use crate::{
    api::{BundleKey, marks},
    cli::{
        helm,
        input::{
            chart::Release,
            content::GivenContent,
            files::FileArgs,
            spec::{self, SpecArgs},
        },
        output::{Exit, OrStop, Stop, format::Format, terminal},
        packing::{self, CLIENT_SIDE_LIMIT, SERVER_SIDE_LIMIT, Store, annotation_size},
        values::{self, PrivateValues},
    },
    util::json::Lenient,
};

#[derive(Args, Debug)]
pub struct PackArgs {
    /// The bundle's name
    #[arg(value_parser = spec::bundle_name)]
    name: String,

    /// YAML documents, or one JSON List
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,

    /// Allow output that only `kubectl apply --server-side` accepts
    #[arg(long)]
    server_side: bool,

    /// Whether to check dependencies and duplicates, which takes knowing the namespace
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value_t = true, default_missing_value = "true")]
    validate: bool,

    #[command(flatten)]
    files: FileArgs,

    #[command(flatten)]
    spec: SpecArgs,
}

pub async fn run(args: &PackArgs, namespace: Option<&str>) -> OrStop<Exit> {
    let mut spec = args.spec.given()?.with_lists_of(&Value::Null).over(&Value::Null);
    let as_given = spec::bundle(&BundleKey::new(namespace.unwrap_or("default"), &args.name), &spec)?;
    let release =
        Release { name: &args.name, namespace: as_given.target_namespace(), is_upgrade: false, cluster: None };
    let content = GivenContent::read(&args.files, &release).await?;
    if args.validate {
        content.plan_offline(&as_given, false)?;
    } else {
        content.show_warnings();
    }
    let chart_secrets = helm::warn_of_unchecked_secrets(&content).join(",");
    let mut private = PrivateValues::default();
    let declared = values::declared(&as_given)?;
    private.take_from(&mut spec, &Value::Null, &content, &as_given, &declared, &args.spec.typed_values())?;
    let limit = if args.server_side { SERVER_SIDE_LIMIT } else { CLIENT_SIDE_LIMIT };
    let layout = content.layout(&args.name, limit)?;
    if let Some(source) = layout.sources.first() {
        let what = if source.store == Store::Secret { "Secrets" } else { "manifests" };
        terminal::warn(format!(
            "the {what} are compressed, so a kustomize overlay on this output cannot change them; use --image, --value \
             or a patch in --overrides"
        ));
    }
    layout.fill(&mut spec);

    // Sources go first, so that a new bundle never has to wait for them.
    let mut objects: Vec<_> = layout.sources.iter().map(|source| source.object(&args.name)).collect();
    if !private.is_empty() {
        objects.push(private.object(&args.name));
    }
    let mut bundle = packing::bundle(&args.name, spec);
    if !chart_secrets.is_empty() {
        bundle.set(&["metadata", "annotations", marks::CHART_SECRETS_ANNOTATION], chart_secrets.into());
    }
    objects.push(bundle);
    if let Some(namespace) = namespace {
        for object in &mut objects {
            object.set(&["metadata", "namespace"], namespace.into());
        }
    }
    if !args.server_side && objects.iter().any(|object| annotation_size(object) > marks::ANNOTATION_LIMIT - 1024) {
        return Err(Stop::bad_input("the overrides are too large for plain `kubectl apply`; use --server-side"));
    }
    terminal::print_unmasked(&args.output.unmasked_objects(&objects))?;
    Ok(Exit::Done)
}
