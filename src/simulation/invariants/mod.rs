//! The guarantees, checked against the model's own record rather than the engine's. They are numbered as in
//! `docs/guarantees.md`.

mod convergence;
mod data;
mod delete_hooks;
mod deletes;
mod finishing;
mod hooks;
mod inventory;
mod jobs;
mod keep;
mod ready;
mod removal;
mod restore;
mod sender;
mod sharing;
mod upgrades;
mod waits;
pub mod wiring;
mod writes;

pub use convergence::{
    note_failed_search, note_replaced_adoptions, note_skipped, note_spared_parents, note_unheard_release, unconverged,
};
pub use data::{UNLISTED_KEY, check_data};
pub use delete_hooks::{check_end, note_contested};
pub use deletes::check_request;
pub use hooks::{note_deleted_by_hand, note_running_workloads};
pub use inventory::{check_inventories, note_failed_release};
pub use jobs::check_runs;
pub use keep::{KEEP_BY_HAND, is_marked_keep, note_dropped};
pub use ready::{StaleReady, check_status};
pub use removal::dropped_over_limit;
pub use restore::{excuse_queued_release, excuse_unwritten_changes};
pub use sender::Sender;
pub use sharing::note_orphaned_while_shared;
pub use upgrades::{may_be_replaced, refused_edit};
pub use waits::note_awaited;
pub use writes::{Write, check_write};
