//! Says what `apply` is about to prune, and asks if that is most of the bundle.

use super::{
    follow::WaitArgs,
    output::{OrStop, counted, terminal},
    preview::{DryRun, Effect},
    proposal::Proposal,
};

/// With `may_ask`, the answer is read from the terminal, and anything but yes stops the command.
pub async fn announce(proposal: &Proposal, output: &WaitArgs, may_ask: bool) -> OrStop<()> {
    let Proposal { connection, bundle, plan, .. } = proposal;
    let Ok(stored) = proposal.stored() else {
        terminal::warn("cannot tell what this prunes; is the operator newer than this plugin?");
        return Ok(());
    };
    let mut pruned = DryRun { connection, bundle, stored: &stored, plan }.removals().await?;
    pruned.retain(|(_, finding)| finding.effect == Effect::Prune);
    if pruned.is_empty() {
        return Ok(());
    }
    let listed = stored.objects.iter().filter(|entry| !entry.is_only_skipped()).count();
    let when = if bundle.spec.suspend { " once the bundle is resumed" } else { "" };
    output.announce(&format!("this will prune {} of {listed}{when}:", counted(pruned.len(), "object")))?;
    for (id, _) in &pruned {
        output.announce(&format!("  {id}"))?;
    }
    let question = format!("That is more than half of the bundle {}. Go ahead?", connection.key);
    if may_ask && 2 * pruned.len() > listed {
        terminal::confirm(&question, true, "changed")?;
    }
    Ok(())
}
