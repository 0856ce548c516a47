//! `ferry completions` and `ferry manual`, which describe the command line as clap knows it.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::arguments::Arguments;
use crate::failure::{Failure, Result};
use crate::output;

const CLOSING: &str = r#".SH "EXIT STATUS"
1 if the program is wrong or unsupported, 2 if the command line is wrong, and 70 if ferry has a bug.
\fBferry run\fR otherwise exits as the program does.
.SH "SEE ALSO"
The full manual is in \fIshare/doc/ferry\fR under the prefix of the installation, and in \fIdocs\fR among the sources.
"#;

pub fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ferry", &mut script);
    output::print(&script)
}

pub fn manual() -> Result<()> {
    output::print(&page().map_err(Failure::cannot("make the manual page"))?)
}

/// One page, with a section for each subcommand.
fn page() -> io::Result<Vec<u8>> {
    let mut ferry = Arguments::command().disable_help_subcommand(true);
    ferry.build();
    let (mut page, whole) = (Vec::new(), Man::new(ferry.clone()));
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    writeln!(page, ".SH DESCRIPTION\n{}.", ferry.get_after_help().cloned().unwrap_or_default())?;
    for command in ferry.get_subcommands() {
        let (part, mut text) = (Man::new(command.clone()), Vec::new());
        part.render_description_section(&mut text)?;
        writeln!(text, ".PP\n{}", command.clone().render_usage().to_string().replace('-', r"\-"))?;
        part.render_options_section(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace(".SH DESCRIPTION\n", "").replace(".SH ", ".SS ");
        write!(page, ".SH \"FERRY {}\"\n{text}", command.get_name().to_uppercase())?;
    }
    page.extend(CLOSING.as_bytes());
    Ok(page)
}
