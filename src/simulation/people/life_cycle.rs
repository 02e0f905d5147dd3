//! One application from its install to its uninstall. Random edits seldom leave a bundle time to get through these.

use super::{authors, writing};
use crate::simulation::{
    cluster::{model::Model, release::Variants, rights::Access, workloads::BAD_VARIANT},
    scenario::{BUNDLES, Phase, SECOND_WORKLOAD},
};

#[derive(Clone, Copy, Debug)]
pub enum Stage {
    Install,
    RenameAnObject,
    Prune,
    Upgrade,
    RenderBadly,
    Fail,
    /// What made the bad release fail may be put right outside the bundle, or a tenant loses a right.
    Recover,
    GoBack,
    Delete,
    Restore,
    /// This and the next give the bundle another name.
    Orphan,
    InstallSuccessor,
    DeleteSuccessor,
}

pub fn stages(is_bundle_renamed: bool) -> Vec<Stage> {
    use Stage::*;
    let ending =
        if is_bundle_renamed { [Orphan, InstallSuccessor, DeleteSuccessor] } else { [Delete, Restore, Upgrade] };
    [Install, RenameAnObject, Prune, Upgrade, RenderBadly, Fail, Recover, GoBack].into_iter().chain(ending).collect()
}

pub fn enter(model: &mut Model, stage: Stage) {
    let name = model.scenario.bundles[0];
    let successor = BUNDLES.into_iter().rfind(|other| *other != name).unwrap();
    model.trace(|| format!("{stage:?} {name}"));
    model.is_webhook_down = false;
    // The second workload is left for a rename to bring in.
    let listed = || model.scenario.listable(name).filter(|id| &*id.name != SECOND_WORKLOAD);
    let all = |variant: u8| -> Variants { listed().map(|id| (id.clone(), variant)).collect() };
    match stage {
        Stage::Install => writing::write(model, name, all(0)),
        Stage::RenameAnObject => authors::rename(model, name),
        Stage::Prune => authors::hurry_prunes(model, name),
        Stage::Upgrade => writing::write(model, name, all(1)),
        Stage::RenderBadly if model.scenario.members.values().any(|it| it.is_filler) => {
            authors::render_badly(model, name);
        }
        Stage::RenderBadly => {}
        Stage::Fail => {
            // With a first hook that fails, the rest of the bad release would never be reached.
            let mut variants = all(BAD_VARIANT);
            let spares_first_hooks = model.rng.bool();
            for (id, variant) in &mut variants {
                if spares_first_hooks
                    && model.scenario.hook(id).is_none_or(|hook| hook.event.phase() < Phase::AfterApplied)
                    && id.is_job()
                {
                    *variant = 1;
                }
            }
            writing::write(model, name, variants);
        }
        Stage::Recover if model.scenario.is_about_a_refusal && model.rng.bool() => {
            for (id, _) in model.scenario.members.iter().filter(|(_, member)| member.can_be_invalid) {
                model.trace(|| format!("the tenant's access to {} is Read", id.kind));
                model.rights.set(&id.kind, Access::Read, model.now);
            }
        }
        Stage::Recover => model.is_release_broken &= model.rng.bool(),
        Stage::GoBack => writing::roll_back(model, name),
        Stage::Delete => authors::delete(model, name, "Delete"),
        Stage::Restore => writing::restore(model, name, all(0)),
        Stage::Orphan => authors::delete(model, name, "Orphan"),
        Stage::InstallSuccessor => writing::write(model, successor, all(1)),
        Stage::DeleteSuccessor => authors::delete(model, successor, "Delete"),
    }
}
