//! Puts the files under `page/` and a report's data into one HTML file of bounded size.

use std::collections::BTreeMap;

use serde::Serialize;

const TEMPLATE: &str = include_str!("../../page/index.html");

macro_rules! embedded {
    ($folder:literal, $extension:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../page/", $folder, "/", $name, $extension)))),*]
    };
}

const STYLES: &[(&str, &str)] = embedded!("styles", ".css": "theme", "frame", "code", "views", "phone");
const SCRIPTS: &[(&str, &str)] = embedded!("scripts", ".js":
    "address", "check", "code", "compare", "data", "dom", "format", "homes", "iterations", "kernels", "keys", "listing",
    "main", "mappings", "output", "profile", "selection", "source", "tabs", "transfers", "values", "variables", "warps");

#[derive(Serialize)]
struct ImportMap {
    imports: BTreeMap<String, String>,
}

pub fn assemble(data: &impl Serialize) -> String {
    let styles: String = STYLES.iter().map(|(_, text)| *text).collect();
    // An import map lets the scripts stay modules, with no bundler and no request.
    let imports = SCRIPTS.iter().map(|(name, text)| (format!("#{name}"), data_url(text))).collect();
    let (imports, data) = (inert_json(&ImportMap { imports }), inert_json(data));
    // The data goes in last, so that nothing in it can be taken for a marker.
    TEMPLATE
        .replacen("<!-- styles -->", &format!("<style>\n{styles}</style>"), 1)
        .replacen("<!-- scripts -->", &format!("<script type=\"importmap\">{imports}</script>"), 1)
        .replacen(
            "<!-- data -->",
            &format!("<script id=\"data\" type=\"application/json\">{data}</script>"),
            1,
        )
}

fn data_url(script: &str) -> String {
    let escaped = script.replace('%', "%25").replace('#', "%23").replace('?', "%3F").replace('\n', "%0A");
    format!("data:text/javascript;charset=utf-8,{escaped}")
}

/// Without a `<`, nothing can end a script element or open a comment in it (HTML, 4.12.1.3).
fn inert_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data").replace('<', "\\u003c")
}

/// Cuts each list of the data to its share of the page, and remembers what is missing. The shares, the
/// program's output and the page's own files add up to less than 5 MB.
#[derive(Default)]
pub struct Budget {
    pub left_out: Vec<String>,
}

impl Budget {
    /// The first items that fit. `what` names them, in the plural.
    pub fn fit<T: Serialize>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        kilobytes: usize,
        what: &str,
    ) -> Vec<T> {
        let (mut items, mut kept, mut bytes) = (items.into_iter(), Vec::new(), 0);
        while let Some(item) = items.next() {
            bytes += inert_json(&item).len() + 1;
            if bytes > kilobytes * 1000 {
                let missing = 1 + items.count();
                self.leave_out(format!(
                    "The last {missing} of {} {what} do not fit the page.",
                    missing + kept.len()
                ));
                break;
            }
            kept.push(item);
        }
        kept
    }

    pub fn kilobytes(items: &[impl Serialize]) -> usize {
        items.iter().map(|item| inert_json(item).len() + 1).sum::<usize>().div_ceil(1000)
    }

    pub fn leave_out(&mut self, sentence: String) {
        self.left_out.push(sentence);
    }
}

#[cfg(test)]
mod tests {
    use crate::*;

    #[test]
    fn a_list_is_measured_as_it_is_written() {
        let mut budget = Budget::default();
        // Each takes 600 bytes, two quotes and a comma.
        assert_eq!(budget.fit(vec!["<".repeat(100); 10], 2, "lines").len(), 3);
        assert_eq!(budget.fit([1, 2, 3], 1, "numbers").len(), 3);
        assert_eq!(budget.left_out, ["The last 7 of 10 lines do not fit the page."]);
    }
}
