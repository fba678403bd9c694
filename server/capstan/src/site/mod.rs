//! The console's built files: WebAssembly, styles, fonts and icons.

mod built_in;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use include_dir::{Dir, include_dir};
use leptos::config::{LeptosOptions, get_config_from_str};
use tower_http::services::ServeDir;
use tower_http::services::fs::{Backend, DefaultServeDirFallback};
use tower_http::set_header::SetResponseHeaderLayer;

use self::built_in::BuiltIn;

const LEPTOS_TOML: &str = include_str!("../../../../Leptos.toml");
static FILES: Dir = include_dir!("$OUT_DIR/site");

pub struct Site {
    pub options: LeptosOptions,
    /// In place of the files that are built in.
    directory: Option<PathBuf>,
}

impl Site {
    pub fn find(chosen: Option<&Path>) -> Result<Self> {
        let options = get_config_from_str(LEPTOS_TOML)?;
        if let Some(chosen) = chosen {
            let is_built = chosen.join(&*options.site_pkg_dir).is_dir();
            ensure!(is_built, "--site-dir {} holds no built console", chosen.display());
        }
        let of_checkout = option_env!("CAPSTAN_DEV_SITE").filter(|_| FILES.entries().is_empty());
        Ok(Self { options, directory: chosen.or(of_checkout.map(Path::new)).map(Path::to_owned) })
    }

    /// Serves the files, and leaves any other request to the console.
    pub fn router(&self, console: Router) -> Router {
        match &self.directory {
            Some(directory) => serve(ServeDir::new(directory), console),
            None => serve(ServeDir::with_backend("", BuiltIn(&FILES)), console),
        }
    }
}

fn serve(files: ServeDir<DefaultServeDirFallback, impl Backend>, console: Router) -> Router {
    let files = files
        .precompressed_br()
        .precompressed_gzip()
        .append_index_html_on_directories(false)
        .call_fallback_on_method_not_allowed(true)
        .fallback(console);
    let header = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    // Names stay the same from one release to the next, so a browser must ask with its ETag each time.
    Router::new()
        .fallback_service(files)
        .layer(header(CACHE_CONTROL, "no-cache"))
        .layer(header(X_CONTENT_TYPE_OPTIONS, "nosniff"))
}

#[cfg(test)]
mod tests {
    use axum::body::{Body, to_bytes};
    use axum::extract::Request;
    use axum::http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
    use tower::ServiceExt;

    use super::*;

    #[tokio::test]
    async fn built_in_files_are_served_with_etags_and_other_paths_reach_the_console() {
        static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../style/assets");
        let site = serve(ServeDir::with_backend("", BuiltIn(&ASSETS)), Router::new().fallback("a page"));
        let get = async |path: &str, tag: &str| {
            let request = Request::get(path).header(IF_NONE_MATCH, tag).header("accept-encoding", "br");
            site.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap().into_parts()
        };

        let (head, body) = get("/fonts/inter.woff2", "\"older\"").await;
        assert_eq!(head.headers[CONTENT_TYPE], "font/woff2");
        let font = include_bytes!("../../../../style/assets/fonts/inter.woff2");
        assert!(to_bytes(body, usize::MAX).await.unwrap() == font[..]);
        assert_eq!(get("/fonts/inter.woff2", head.headers[ETAG].to_str().unwrap()).await.0.status, 304);
        for path in ["/", "/fonts", "/agents/a.b", "/../Cargo.toml"] {
            assert_eq!(to_bytes(get(path, "\"older\"").await.1, 9).await.unwrap(), "a page", "{path}");
        }
    }

    fn settings_under<'a>(header: &str, toml: &'a str) -> Vec<&'a str> {
        let section = toml.lines().skip_while(|line| *line != header).skip(1);
        section.take_while(|line| !line.starts_with('[')).filter(|line| line.contains(" = ")).collect()
    }

    #[test]
    fn the_server_and_cargo_leptos_agree_on_the_sites_layout() {
        let served = settings_under("[package.metadata.leptos]", LEPTOS_TOML);
        let built = settings_under("[[workspace.metadata.leptos]]", include_str!("../../../../Cargo.toml"));

        assert!(served.contains(&concat!("output-name = \"", env!("LEPTOS_OUTPUT_NAME"), "\"")));
        for setting in served {
            assert!(built.contains(&setting), "Cargo.toml lacks `{setting}`");
        }
    }
}
