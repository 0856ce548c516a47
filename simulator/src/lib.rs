//! Runs PTX a warp at a time.
