//! Runs a kubeconfig's credential plugin. kube would run it three times for each client, and each run may ask for a login.

use std::{
    io::{self, IsTerminal},
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde_json::{Value, json};

use crate::util::json::{self, drop_nulls};

/// Puts the credentials in the place of the plugin, and returns when they expire.
pub fn log_in(user: &mut AuthInfo) -> Result<Option<Timestamp>, String> {
    // As in kubectl, any other credentials come first.
    let has_others = user.token.is_some()
        || [&user.token_file, &user.username, &user.client_certificate, &user.client_certificate_data]
            .iter()
            .any(|it| it.is_some());
    let Some(plugin) = user.exec.take() else { return Ok(None) };
    if has_others {
        return Ok(None);
    }
    let program = plugin.command.as_deref().unwrap_or_default();
    let status = run(program, &plugin).map_err(|why| format!("the credential plugin {program} {why}"))?;
    let text = |field: &str| status[field].as_str().filter(|text| !text.is_empty());
    user.token = text("token").map(Into::into);
    user.client_certificate_data = text("clientCertificateData").map(|pem| BASE64_STANDARD.encode(pem));
    user.client_key_data = text("clientKeyData").map(|pem| BASE64_STANDARD.encode(pem).into());
    if user.token.is_none() && user.client_key_data.is_none() {
        return Err(format!("the credential plugin {program} gave neither a token nor a certificate"));
    }
    Ok(text("expirationTimestamp").and_then(|time| time.parse().ok()))
}

/// Returns the status of the plugin's ExecCredential.
fn run(program: &str, plugin: &ExecConfig) -> Result<Value, String> {
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !is_interactive {
        return Err("needs a terminal as standard input".into());
    }
    let spec = json!({"interactive": is_interactive, "cluster": plugin.cluster});
    let mut request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    drop_nulls(&mut request);
    let variables = plugin.env.iter().flatten().filter_map(|it| it.get("name").zip(it.get("value")));
    let output = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output();
    let hint = plugin.install_hint.as_deref().unwrap_or_default().replace('\n', " ");
    let output = output.map_err(|error| format!("cannot be run: {error}. {hint}").trim_end().to_owned())?;
    if !output.status.success() {
        return Err(format!("failed ({})", output.status));
    }
    // The parser's message could quote a token.
    Ok(json::parse(&output.stdout).map_err(|_| "printed something that is not JSON")?["status"].clone())
}
