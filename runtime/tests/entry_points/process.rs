//! The runtime reads its environment once and ends the process on an error, so each scenario gets a
//! process of its own: this executable again, running only the current test.

use std::env;
use std::process::Command;

use tempfile::TempDir;

const CHILD: &str = "FERRY_TEST_CHILD";

pub type Environment<'a> = &'a [(&'a str, &'a str)];
pub const SIM: Environment = &[("FERRY_DEVICE", "sim")];
pub const GPU: Environment = &[("FERRY_DEVICE", "gpu")];
pub const HOST: Environment = &[("FERRY_DEVICE", "host")];

/// A test has at most one.
pub struct Scenario {
    /// Holds the stand-in driver, under the real one's name.
    folder: TempDir,
}

pub struct Run {
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub stats: serde_json::Value,
}

impl Scenario {
    pub fn new(body: impl FnOnce()) -> Self {
        if env::var_os(CHILD).is_some() {
            body();
            std::process::exit(0);
        }
        let folder = TempDir::new().unwrap();
        let driver = env::current_exe().unwrap().with_file_name("libferry_stand_in_driver.so");
        std::os::unix::fs::symlink(driver, folder.path().join("libcuda.so.1")).unwrap();
        Self { folder }
    }

    pub fn run(&self, device: Environment, more: Environment) -> Run {
        let stats = self.folder.path().join("stats.json");
        _ = std::fs::remove_file(&stats);
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
            .env_clear()
            .env(CHILD, "1")
            .env("LD_LIBRARY_PATH", self.folder.path())
            .env("FERRY_STATS", &stats)
            .envs([device, more].concat())
            .output()
            .unwrap();
        let run = Run {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            stats: std::fs::read(stats)
                .map(|json| serde_json::from_slice(&json).unwrap())
                .unwrap_or_default(),
        };
        assert!(!run.stdout.contains("test result"), "the scenario did not run to its end: {}", run.stderr);
        run
    }

    pub fn passes_on_both_devices(&self) -> [Run; 2] {
        [SIM, GPU].map(|device| self.run(device, &[]).passes())
    }

    pub fn fails_on_both_devices(&self, messages: &[&str]) {
        for device in [SIM, GPU] {
            self.run(device, &[]).fails(messages);
        }
    }
}

impl Run {
    #[track_caller]
    pub fn passes(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(self, messages: &[&str]) -> Self {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        self.says(messages)
    }

    /// In this order.
    #[track_caller]
    pub fn says(self, messages: &[&str]) -> Self {
        let mut rest = self.stderr.as_str();
        for message in messages {
            rest =
                rest.split_once(message).unwrap_or_else(|| panic!("no `{message}` in:\n{}", self.stderr)).1;
        }
        self
    }
}

/// A variable by which the test tells its scenario what to do.
pub fn parameter<T: std::str::FromStr>(name: &str) -> Option<T> {
    env::var(name).ok()?.parse().ok()
}
