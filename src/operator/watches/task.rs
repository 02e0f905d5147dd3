//! A task that lasts no longer than its handle.

use tokio::task::AbortHandle;

/// Dropping this stops the task.
pub struct OwnedTask(AbortHandle);

impl OwnedTask {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work).abort_handle())
    }
}

impl Drop for OwnedTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}
