//! The secret values that this command has read. All that it prints is masked with them.

use std::sync::LazyLock;

use parking_lot::{Mutex, MutexGuard};

use crate::protocol::redact::{Redactor, Secrets};

/// There is one for the process, as there is one terminal, so no message can be made without it.
static REDACTOR: LazyLock<Mutex<Redactor>> = LazyLock::new(Mutex::default);

pub fn learn(secrets: Secrets) {
    redactor().add(secrets);
}

pub fn redactor() -> MutexGuard<'static, Redactor> {
    REDACTOR.lock()
}
