//! The environment variables that choose the devices.

use std::ffi::CStr;
use std::time::Duration;

use ferry_abi::call::{OFFLOAD_IS_DISABLED, OFFLOAD_IS_MANDATORY};

use crate::error::{Error, Result};

const MAX_SIMULATED_DEVICES: usize = 64;

/// `FERRY_DEVICE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Auto,
    Gpu,
    Simulator,
    Host,
}

/// `OMP_TARGET_OFFLOAD` (OpenMP 5.2, 21.2.8).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offload {
    Default,
    Mandatory,
    Disabled,
}

pub struct Settings {
    pub choice: Choice,
    pub offload: Offload,
    pub simulated_devices: usize,
    pub seed: Option<u64>,
    /// For each launch.
    pub time_limit: Option<Duration>,
    /// For device `malloc`.
    pub heap_bytes: Option<u64>,
    /// For a GPU's `printf`.
    pub printf_bytes: Option<u64>,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let choice = parse("FERRY_DEVICE", "auto, gpu, sim or host", |text| match text {
            "auto" => Some(Choice::Auto),
            "gpu" => Some(Choice::Gpu),
            "sim" => Some(Choice::Simulator),
            "host" => Some(Choice::Host),
            _ => None,
        })?;
        let offload = parse("OMP_TARGET_OFFLOAD", "default, mandatory or disabled", |text| match text {
            "default" => Some(Offload::Default),
            "mandatory" => Some(Offload::Mandatory),
            "disabled" => Some(Offload::Disabled),
            _ => None,
        })?;
        let counts = format!("a number from 1 to {MAX_SIMULATED_DEVICES}");
        let simulated_devices = parse("FERRY_SIM_DEVICES", &counts, |text| {
            text.parse().ok().filter(|count| (1..=MAX_SIMULATED_DEVICES).contains(count))
        })?;
        let size = |name| parse(name, "a number of bytes above 0, such as 4096, 64M or 2G", bytes);
        Ok(Self {
            choice: if crate::reporting::is_on() {
                Choice::Simulator
            } else {
                choice.unwrap_or(Choice::Auto)
            },
            offload: match offload {
                _ if is_defined(OFFLOAD_IS_DISABLED) => Offload::Disabled,
                None if is_defined(OFFLOAD_IS_MANDATORY) => Offload::Mandatory,
                _ => offload.unwrap_or(Offload::Default),
            },
            simulated_devices: simulated_devices.unwrap_or(1),
            seed: parse("FERRY_SIM_SEED", "a whole number", |text| text.parse().ok())?,
            time_limit: parse("FERRY_TIME_LIMIT", "a number of seconds above 0", |text| {
                Duration::try_from_secs_f64(text.parse().ok()?).ok().filter(|limit| !limit.is_zero())
            })?,
            heap_bytes: size("FERRY_DEVICE_HEAP")?,
            printf_bytes: size("FERRY_PRINTF_BUFFER")?,
        })
    }
}

/// Whether the program or one of its libraries has this symbol.
fn is_defined(symbol: &CStr) -> bool {
    // SAFETY: the name is a C string.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) }.is_null()
}

fn bytes(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit {
        "" => 0,
        "k" | "kib" => 10,
        "m" | "mib" => 20,
        "g" | "gib" => 30,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(1 << shift).filter(|bytes| *bytes > 0)
}

/// Case and surrounding white space do not matter (OpenMP 5.2, 21), and an empty variable is unset.
pub fn parse<T>(name: &str, expected: &str, parser: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => parser(&text.to_lowercase())
            .map(Some)
            .ok_or_else(|| Error::new(format!("{name} is `{text}`, but must be {expected}"))),
    }
}
