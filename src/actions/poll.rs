//! Reads what no working watch covers, and tells a failure from an outage of the API server itself.

use super::{bundle, caller::Caller, host::Host, read};
use crate::{
    engine::{ObjectResult, SourcePoll, SourceVersion},
    plan::Node,
    protocol::{
        failure::{Failure, absent_as_none},
        request::{Address, Verb},
    },
};

pub async fn object(caller: &Caller<'_, impl Host>, node: &Node) -> Result<ObjectResult, Failure> {
    let result = unless_server_is_down(caller, || read::read(caller, node, None, false)).await;
    result.unwrap_or(Ok(ObjectResult::ServerDown))
}

pub async fn sources(caller: &Caller<'_, impl Host>, sources: &[SourceVersion]) -> SourcePoll {
    for (address, known) in sources {
        match unless_server_is_down(caller, || version(caller, address)).await {
            None => return SourcePoll::ServerDown,
            Some(Ok(version)) if version == *known => {}
            // If the read failed, loading the content again gives the cause.
            Some(_) => return SourcePoll::Changed,
        }
    }
    SourcePoll::Unchanged
}

async fn version(caller: &Caller<'_, impl Host>, address: &Address) -> Result<Option<String>, Failure> {
    let Some(reply) = absent_as_none(caller.send(address, Verb::GetMetadata).await)? else { return Ok(None) };
    Ok(reply.json()?["metadata"]["resourceVersion"].as_str().map(String::from))
}

/// A failure counts only if it happens again just after the API server has answered a read of the bundle. Otherwise
/// every bundle would turn unready for a moment at the end of each outage.
async fn unless_server_is_down<T, F: Future<Output = Result<T, Failure>>>(
    caller: &Caller<'_, impl Host>,
    read: impl Fn() -> F,
) -> Option<Result<T, Failure>> {
    let is_up = || async {
        bundle::metadata(caller, &Address::of_bundle(&caller.identity.key), Verb::GetMetadata).await.is_ok()
    };
    if let Ok(found) = read().await {
        return Some(Ok(found));
    }
    if !is_up().await {
        return None;
    }
    let again = read().await;
    (again.is_ok() || is_up().await).then_some(again)
}
