//! The entry points by which a recursive mapper visits each structure once, however long or cyclic its links are.

/// `void *(void)`: an empty walk.
pub const BEGIN: &str = "__ferry_begin_walk";
/// `void (void *walk, void *first, long count, size_t element_bytes)`: adds the elements that it has not had yet.
pub const ADD: &str = "__ferry_add_to_walk";
/// `void *(void *walk)`: takes an element out. Null means that none is left, and ends the walk.
pub const NEXT: &str = "__ferry_next_in_walk";
