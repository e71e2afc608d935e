//! The report as one page that loads nothing and runs no script.

use anyhow::Result;

use super::Page;
use super::page::templates;

impl Page {
    pub fn html(&self) -> Result<String> {
        let mut templates = templates()?;
        templates.add_template("html.css", include_str!("html.css"))?;
        self.render(&templates, "report.html", include_str!("html.jinja"))
    }
}
