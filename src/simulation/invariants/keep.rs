//! Which objects are kept, and what follows when one leaves a bundle.

use crate::{
    manifest::ObjectId,
    simulation::{
        cluster::{kinds::is_inside, model::Model, object::Object, past::Hold},
        scenario::Keep,
    },
};

/// The keep annotation that people add to live objects. No manifest has it.
pub const KEEP_BY_HAND: &str = "kapp.k14s.io/delete-strategy";

/// Whether not even a recreate may delete it.
pub fn is_marked_keep(model: &Model, id: &ObjectId, object: &Object) -> bool {
    let member = &model.scenario.members[id];
    let is_by_the_spec = match member.keep {
        Keep::ByAnnotation | Keep::ByOverride => true,
        Keep::Unsaid => id.is_namespace() || id.is_crd() || id.is_claim() || member.has_password,
        Keep::No => false,
    };
    is_by_the_spec || object.field("annotations", KEEP_BY_HAND).is_some()
}

pub fn is_kept(model: &Model, id: &ObjectId, object: &Object) -> bool {
    let is_foreign = !object.made_by_a_bundle || object.was_adopted;
    is_marked_keep(model, id, object) || (is_foreign && model.scenario.members[id].keep != Keep::No)
}

/// Records the holds that arise as these objects leave a bundle.
pub fn note_dropped(model: &mut Model, keeper: &str, dropped: &[ObjectId]) {
    let mut holds = Vec::new();
    let mut kept = Vec::new();
    let bundle = &model.storage.bundles[keeper];
    for child in dropped {
        let Some(object) = model.object(child).filter(|object| bundle.has_recorded(child, object.uid)) else {
            continue;
        };
        if !is_kept(model, child, object) && !bundle.to_orphan.contains(child) {
            continue;
        }
        kept.push(object.uid);
        for parent in bundle.status.objects.iter().map(ObjectId::from) {
            let is_owner = model.object(&parent).is_some_and(|parent| object.owner == Some(parent.uid));
            if is_inside(child, &parent) || is_owner {
                holds.push(Hold { child_uid: object.uid, parent, holder: keeper.into() });
            }
        }
    }
    model.storage.past.kept.extend(kept);
    model.storage.past.holds.extend(holds);
}
