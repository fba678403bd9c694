//! The design components. They know how things look, and nothing about what Capstan does.

mod badge;
mod button;
mod card;
mod chart;
mod copy;
mod dialog;
mod field;
mod file;
mod form;
mod icon;
mod meter;
mod page;
mod state;
mod suggest;
mod table;
mod text;
mod toast;

pub use badge::{Badge, Chip, Tone};
pub use button::{Button, ButtonKind, ButtonLink, IconButton, IconLink};
pub use card::{
    Card, CardBody, CardFooter, CardRow, Halves, LinkedRow, RowActions, RowMeter, Stat, Tile, Tiles,
};
pub use chart::{Bar, BarChart, Plot, Series, Sparkline};
pub use copy::{CodeBlock, SecretOnce};
pub use dialog::{Confirm, Dialog};
pub use field::{Checkbox, Checklist, Choices, Field, Input, Look, Select, choices, unless_blank};
pub use file::FileInput;
pub use form::{FieldGrid, Form, FormActions, Inline, SearchBar, TaskError, TheirChange};
pub use icon::{Glyph, Icon};
pub use meter::{Gauge, MaybeMeter};
pub use page::{Doorway, Page, Tab, Tabs, TitleCount};
pub use state::{Awaiting, Empty, Loading, Notice};
pub use suggest::Suggest;
pub use table::{Cell, Column, Row, RowLink, Table};
pub use text::{Code, Facts, Figure, Hint, Moment, Remark, Since, TextLink, Titled};
pub use toast::{ToastRegion, Toasts};
