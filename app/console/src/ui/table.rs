use leptos::prelude::*;

/// A column's heading, and the class that says when and how it shows.
#[derive(Clone, Copy)]
pub enum Column {
    Always(&'static str),
    /// Left out on narrow screens. Its cells say `wide`.
    Wide(&'static str),
    /// Figures, set to the right. Its cells say `number`.
    Number(&'static str),
    WideNumber(&'static str),
    /// Buttons at the row's end. Its cells say `actions`.
    Actions,
}

#[component]
pub fn Table(label: &'static str, columns: &'static [Column], children: Children) -> impl IntoView {
    let heading = |column: &Column| {
        let (name, class, text) = match *column {
            Column::Always(name) => (name, "", ""),
            Column::Wide(name) => (name, "max-lg:hidden", ""),
            Column::Number(name) => (name, "text-right", ""),
            Column::WideNumber(name) => (name, "text-right max-lg:hidden", ""),
            Column::Actions => ("Actions", "relative", "sr-only"),
        };
        view! { <th scope="col" class=class><span class=text>{name}</span></th> }
    };
    view! {
            <table class="w-full text-left" aria-label=label>
                <thead>
                    <tr class="text-xs text-muted *:h-9 *:px-2 *:font-medium *:first:pl-4 *:last:pr-4 sm:*:first:pl-5 sm:*:last:pr-5">
                        {columns.iter().map(heading).collect_view()}
                    </tr>
                </thead>
                <tbody>{children()}</tbody>
            </table>
    }
}

#[component]
pub fn Row(children: Children) -> impl IntoView {
    view! { <tr class="relative border-t has-data-row-link:hover:bg-ink/2">{children()}</tr> }
}

#[component]
pub fn Cell(
    #[prop(optional)] wide: bool,
    #[prop(optional)] actions: bool,
    #[prop(optional)] meter: bool,
    #[prop(optional)] number: bool,
    children: Children,
) -> impl IntoView {
    let manner = match (wide, actions) {
        (true, _) if number => "text-right whitespace-nowrap tabular-nums max-lg:hidden",
        _ if number => "text-right whitespace-nowrap tabular-nums",
        (true, _) => "text-small text-muted max-lg:hidden",
        (_, true) => "w-px text-right whitespace-nowrap",
        _ if meter => "w-40 max-w-40 sm:w-68 sm:max-w-68",
        _ => "",
    };
    view! { <td class=format!("px-2 py-3 first:pl-4 last:pr-4 sm:first:pl-5 sm:last:pr-5 {manner}")>{children()}</td> }
}

/// A link that takes clicks on the whole of its row.
#[component]
pub fn RowLink(href: String, children: Children) -> impl IntoView {
    view! { <a href=href class="font-medium after:absolute after:inset-0" data-row-link="">{children()}</a> }
}
