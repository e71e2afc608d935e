//! HTCondor's ClassAd language in safe Rust: parse, evaluate, match and print ads.
//!
//! The answers are those of HTCondor 25.7.2's daemons, oddities included, and differential
//! fuzzing holds them to that. Where libclassad crashes, runs for ever or reads freed memory,
//! this crate gives a defined answer.
//!
//! ```
//! use classad::{Ad, Settings, Value};
//!
//! let ad: Ad = r#"[Cpus = 4; Memory = Cpus * 2048; Big = Memory > 4096 ? "yes" : "no"]"#.parse()?;
//! assert_eq!(ad.evaluate("Big", &Settings::new())?, Value::from("yes"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Reader`] reads files of ads, [`Match`] pairs a job with a slot and [`Pool`] with many, and
//! [`Settings`] holds the clock and whatever else lies outside an ad. [`ExprView`] reads an expression's tree. Strings and
//! names are bytes.
//!
//! # Other releases
//!
//! The language has changed in about 30 ways since 23.0. To get the answers of your own pool, name
//! its [`Release`], and use the same settings to parse and to evaluate.
//!
//! ```
//! use classad::{Ad, Form, Settings, Value};
//!
//! let settings = Settings::new().with_release("23.0".parse()?);
//! let ad = Ad::parse("[Disk = 10K]", Form::New, &settings)?;
//! assert_eq!(ad.evaluate("Disk", &settings)?, Value::Real(10240.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `gzip` | on | gzipped files in [`Reader`] |
//! | `xml` | on | [`Form::Xml`] |
//! | `serde` | off | `Serialize` and `Deserialize` for [`Ad`], [`Expr`] and [`Value`] |
//!
//! Without `gzip` or `xml`, such input is an error that names the feature.
//!
//! With `serde`, an ad is a map of its own attributes, a list is a sequence, and `undefined` is none.
//! Anything else that is no plain string, number or boolean is a string such as `/Expr(Cpus * 2)/`. A
//! format that is not human-readable gets one such string for the whole.
//!
//! HTCondor tells those strings from others by writing `\/`, which serde neither writes nor shows. So
//! for JSON that HTCondor reads or wrote, use [`Form::Json`].
//!
//! # Limits
//!
//! | What | Limit | Past it |
//! |---|---|---|
//! | The text of one ad | 64 MiB | [`ParseError`] |
//! | Brackets inside one another | 1,000 | [`ParseError`] |
//! | Operators in one chain | 100,000 | [`ParseError`] |
//! | References followed at once | 400 | the value `error` |
//! | Steps of one call | 50 million, or as set | [`Limit::Steps`] |
//! | Values in one result | 100,000 | [`Limit::Size`] |
//! | Strings and lists computed in one call | 256 MiB | [`Limit::Size`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod ad;
mod convert;
mod edit;
mod error;
mod eval;
mod expr;
mod extent;
mod functions;
mod hash_order;
mod limits;
mod matching;
mod name;
mod number;
mod operator;
mod parse;
mod pool;
mod print;
mod read;
mod release;
mod same;
#[cfg(feature = "serde")]
mod serialization;
mod settings;
mod table;
mod time;
mod tree;
mod unit;
mod value;
mod view;

pub use ad::{Ad, References};
pub use error::{InvalidName, ParseError, ParseErrorKind};
pub use expr::Expr;
pub use functions::function_names;
pub use limits::Limit;
pub use matching::{Match, Side};
pub use operator::{Binary as BinaryOperator, Unary as UnaryOperator};
pub use parse::Form;
pub use pool::Pool;
pub use print::{PrintError, PrintErrorKind};
#[doc(hidden)]
pub use read::decode;
pub use read::{ReadError, Reader, Record, Warning};
pub use release::{Release, UnknownRelease};
pub use settings::{Dialect, Settings, UnknownZone, Users};
pub use value::{Event, Value};
pub use view::{ExprKind, ExprView};
