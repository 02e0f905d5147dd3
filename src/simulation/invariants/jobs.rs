//! A delete lets a Job's run finish, and after a recreate the next run never overlaps it.

use crate::{
    manifest::ObjectId,
    simulation::cluster::{kinds::is_pod, model::Model},
};

/// Whether deleting the object now would stop a run before the progress deadline.
pub fn is_cut_short(model: &Model, id: &ObjectId) -> bool {
    id.is_job()
        && !model.scenario.has_short_deadline
        && model.children(id).any(|(child, pod)| is_pod(child) && !pod.is_ready)
}

/// The pods of a Job that was pruned, or that a person deleted, are not waited for.
pub fn check_runs(model: &Model) {
    let job_name = |pod: &ObjectId| pod.name.split('-').next().map(String::from);
    let running = || model.storage.objects.iter().filter(|(id, pod)| is_pod(id) && !pod.is_ready);
    let was_recreated = |job: u64| model.storage.past.recreated_jobs.contains(&job);
    for (earlier, pod) in running().filter(|(_, pod)| pod.owner.is_some_and(was_recreated)) {
        if let Some((later, _)) = running().find(|(id, it)| job_name(id) == job_name(earlier) && it.uid > pod.uid) {
            panic!("two runs of a Job overlap: {earlier} and {later}\n{}", model.describe());
        }
    }
}
