//! The report as one page that loads nothing and runs no script.

use anyhow::Result;
use minijinja::Environment;

use super::Page;

impl Page {
    pub fn html(&self) -> Result<String> {
        let mut templates = Environment::new();
        templates.add_template("html.css", include_str!("html.css"))?;
        self.render(templates, "report.html", include_str!("html.jinja"))
    }
}
