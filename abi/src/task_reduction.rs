//! The entry points by which a task with `in_reduction` finds a reduction that began in another function.

/// `void (void *named, size_t bytes, void *destination)`: tasks that name these bytes add to the destination.
pub const OFFER: &str = "__ferry_offer_to_tasks";
/// `void (void *named)`: ends the latest offer at that address.
pub const WITHDRAW: &str = "__ferry_withdraw_offer";
/// `void *(void *named)`: what the latest offer gives for that address, or else the address itself.
pub const DESTINATION: &str = "__ferry_task_destination";
