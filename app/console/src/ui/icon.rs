use leptos::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Glyph {
    Activity,
    Agent,
    Alert,
    Bell,
    Chart,
    Check,
    Chevron,
    Close,
    Copy,
    Download,
    Gauge,
    History,
    Inbox,
    Key,
    Lock,
    Menu,
    Overview,
    Pause,
    Pencil,
    Play,
    Plus,
    Reset,
    Search,
    SignOut,
    Sliders,
    Tenants,
    Trash,
    Upload,
}

impl Glyph {
    /// Strokes on a 16 by 16 grid.
    fn path(self) -> &'static str {
        match self {
            Self::Activity => "M1.5 8h3L6.5 3l3 10 2-5h3",
            Self::Agent => {
                "M4 5h8a2 2 0 0 1 2 2v4.5a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2zM8 5V2M6 8.5v1.5M10 8.5v1.5"
            }
            Self::Alert => "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5zM8 5v3.5M8 11h.01",
            Self::Bell => "M2.75 11.5h10.5L12 9.5V6a4 4 0 0 0-8 0v3.5zM6.75 14h2.5",
            Self::Chart => "M2 13.5h12M4 11V7.5M8 11V2.5M12 11V5.5",
            Self::Check => "m3 8.5 3.25 3.25L13 4.5",
            Self::Chevron => "m4.5 6.5 3.5 3.5 3.5-3.5",
            Self::Close => "m4 4 8 8M12 4l-8 8",
            Self::Copy => {
                "M6.5 5.5h6a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-6a1 1 0 0 1-1-1v-6a1 1 0 0 1 1-1zM2.5 10V4A1.5 1.5 0 0 1 4 2.5h6"
            }
            Self::Download => "M8 2.5v8M5 7.5l3 3 3-3M2.5 10.5v3h11v-3",
            Self::Gauge => "M3.4 13a6.25 6.25 0 1 1 9.2 0zM8 9.5 10.5 6",
            Self::History => "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5zM8 4.5V8l2.25 1.5",
            Self::Inbox => "M2 9l1.75-6h8.5L14 9v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
            Self::Key => "M5 8a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM7.25 8.75 13.5 2.5M11.5 4.5l2 2",
            Self::Lock => "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
            Self::Menu => "M2.5 4h11M2.5 8h11M2.5 12h11",
            Self::Overview => "M2.5 2.5h4v4h-4zM9.5 2.5h4v4h-4zM2.5 9.5h4v4h-4zM9.5 9.5h4v4h-4z",
            Self::Pause => "M5.5 3.5v9M10.5 3.5v9",
            Self::Pencil => "m2.5 13.5.75-3.25L11 2.5 13.5 5l-7.75 7.75zM9.5 4 12 6.5",
            Self::Play => "M4.5 3v10l8.5-5z",
            Self::Plus => "M8 3v10M3 8h10",
            Self::Reset => "M2.75 2.5V6h3.5M2.9 6A5.5 5.5 0 1 1 2.6 9",
            Self::Search => "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",
            Self::SignOut => "M6 2.5H3v11h3M6.5 8h7M11 5l3 3-3 3",
            Self::Sliders => {
                "M2 4.5h7M12 4.5h2M2 11.5h2M7 11.5h7M10.5 3a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3zM5.5 10a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3z"
            }
            Self::Tenants => "M1.5 13.5h13M3 13.5v-11h6.5v11M9.5 6.5H13v7M5.5 5.25H7M5.5 8H7M5.5 10.75H7",
            Self::Upload => "M8 10.5v-8M5 5.5l3-3 3 3M2.5 10.5v3h11v-3",
            Self::Trash => "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9",
        }
    }
}

#[component]
pub fn Icon(glyph: Glyph, #[prop(optional)] small: bool) -> impl IntoView {
    let size = if small { "size-3 shrink-0" } else { "size-4 shrink-0" };
    view! {
        <svg class=size viewBox="0 0 16 16" aria-hidden="true">
            <path
                class="fill-none stroke-current stroke-[1.4] [stroke-linecap:round] [stroke-linejoin:round]"
                d=glyph.path()
            />
        </svg>
    }
}
