//! The browser console. The server renders each page with its data (feature `ssr`), and the same code,
//! compiled to wasm (feature `hydrate`), takes the page over and keeps it live.

#![recursion_limit = "256"]

mod address;
mod alerts;
mod app;
mod browser;
mod calls;
mod clock;
mod credentials;
mod jump;
mod length;
mod limits;
mod live;
mod load;
mod pages;
mod rows;
#[cfg(feature = "ssr")]
mod server;
mod session;
mod shell;
mod slug;
mod task;
mod ui;
mod unsaved;

pub use app::App;
#[cfg(feature = "ssr")]
pub use server::router;

#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    leptos::mount::hydrate_body(App);
}
