use std::{io, sync::Arc, time::Duration};

use axum::{Router, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};

use super::{Operator, leader::Fence, member::Member};

/// Serves `/metrics`, `/healthz` and `/readyz` in the background. `:8080` means every IPv4 interface.
pub async fn start(address: &str, operator: Arc<Operator>, fence: Arc<Fence>) -> io::Result<()> {
    let host = if address.starts_with(':') { "0.0.0.0" } else { "" };
    let listener = tokio::net::TcpListener::bind(format!("{host}{address}")).await?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    let (for_metrics, for_health) = (operator.clone(), operator.clone());
    let metrics = move || async move {
        let summaries = members(&for_metrics).map(|member| (member.key.clone(), member.summary.lock().clone()));
        let text =
            for_metrics.metrics.render(fence.is_open(), summaries).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        text.map(|text| ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text))
    };
    let healthz = move || async move {
        let waiting_since = members(&for_health).filter_map(|member| member.waiting_since()).min();
        answer(for_health.health.alive(waiting_since.map_or(Duration::ZERO, |since| since.elapsed())))
    };
    let readyz = move || async move { answer(operator.health.ready()) };
    let routes =
        Router::new().route("/metrics", get(metrics)).route("/healthz", get(healthz)).route("/readyz", get(readyz));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}

fn members(operator: &Operator) -> impl Iterator<Item = Arc<Member>> + use<> {
    operator.members.lock().values().cloned().collect::<Vec<_>>().into_iter()
}

fn answer(verdict: Result<(), &str>) -> (StatusCode, String) {
    verdict
        .map_or_else(|why| (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")), |()| (StatusCode::OK, "ok\n".into()))
}
