// Sets a report from JSON. Its text arrives as strings, so none of it is ever read as markup.
#let data = json("report.json")
#let colour = data.colours.pairs().map(((name, value)) => (name, rgb(value))).to-dict()

#let formula((tag, value, children)) = {
  let parts = children.map(formula)
  let single = value.clusters().len() == 1 and value.match(regex("\p{Han}")) == none
  let whole = parts.sum(default: [])
  if tag in ("mi", "mo") and single { $#symbol(value)$.body }
  else if tag in ("mi", "mo") and value.match(regex("^[A-Za-z]+$")) != none { math.op(value) }
  else if tag == "mspace" { math.thin }
  else if value != "" { text(value) }
  else if tag == "mfrac" { math.frac(..parts) }
  else if tag == "mstack" { math.vec(delim: none, ..parts) }
  else if tag == "msqrt" { math.sqrt(whole) }
  else if tag == "mroot" { math.root(..parts.rev()) }
  else if tag == "msub" { math.attach(parts.at(0), b: parts.at(1)) }
  else if tag == "msup" { math.attach(parts.at(0), t: parts.at(1)) }
  else if tag in ("msubsup", "munderover") { math.attach(parts.at(0), b: parts.at(1), t: parts.at(2)) }
  else if tag == "munder" { math.attach(math.limits(parts.at(0)), b: parts.at(1)) }
  else if tag == "mover" {
    let mark = children.at(1).at(1)
    if mark in ("¯", "―", "‾") { math.overline(parts.at(0)) }
    else if mark in ("^", "~", "→", "˙") { math.accent(parts.at(0), mark) }
    else { math.attach(math.limits(parts.at(0)), t: parts.at(1)) }
  }
  else if tag == "mtable" { math.mat(delim: none, ..children.map(row => row.at(2).map(formula))) }
  else if children.len() > 1 and children.first().at(1) in ("(", "[", "{") and (
    children.last().at(1) in (")", "]", "}") or children.last().at(0) == "mtable"
  ) { math.lr(whole) }
  else { whole }
}

#let spans(pieces) = for span in pieces {
  let body = if type(span) == str { span }
    else if "again" in span { footnote(label("note" + str(span.again))) }
    else if "note" in span [#footnote(spans(span.text))#label("note" + str(span.note))]
    else if "math" in span { math.equation(formula(span.math)) }
    else if "image" in span { box(image(span.image, width: 100%)) }
    else {
      let body = if "code" in span.marks { raw(span.text) } else { span.text }
      if "strong" in span.marks { body = strong(body) }
      if "em" in span.marks { body = emph(body) }
      if "s" in span.marks { body = strike(body) }
      if "big" in span.marks { body = text(1.8em, weight: "bold", fill: colour.navy, body) }
      if "good" in span.marks { body = text(fill: colour.good, body) }
      if "bad" in span.marks { body = text(fill: colour.bad, body) }
      if span.link == "" { body } else {
        let target = if span.link.starts-with("#") { label(span.link.slice(1)) } else { span.link }
        link(target, text(fill: colour.link, body))
      }
    }
  [#body]
}

#let caption(part) = text(9pt, fill: colour.muted)[#text(weight: "bold", fill: colour.navy, part.label)#h(0.7em)#spans(part.caption)]

#let shown(part) = {
  if part.kind == "heading" [#heading(level: part.level, spans(part.text))#label(part.anchor)]
  else if part.kind == "paragraph" {
    let body = spans(part.text)
    if part.depth > 0 {
      body = grid(columns: ((part.depth - 1) * 1.6em, 1.6em, 1fr), [], text(fill: colour.navy, part.marker), body)
    }
    if part.quoted {
      block(stroke: (left: 2pt + colour.rule), inset: (left: 1em, y: 0.4em), text(fill: colour.muted, body))
    } else if part.depth > 0 { block(above: 0.95em, below: 0.95em, body) }
    else if part.leads { block(sticky: true, body) } else { par(body) }
  } else if part.kind == "table" {
    let (last, tall) = (part.rows.len() - 1, part.tall)
    v(0.3em)
    if part.label != "" { block(sticky: true, below: 0.8em, caption(part)) }
    set text(9.5pt * part.scale, number-width: "tabular")
    set par(leading: 0.55em, justify: false)
    block(breakable: last > 12, below: 1.6em, table(
      columns: part.shares.map(share => share * 1fr),
      align: part.sides.map(side => (left: left, right: right, center: center).at(side) + horizon),
      inset: (x: 0.65em, y: 0.65em),
      fill: (_, y) => if y == 0 { colour.tint },
      stroke: (_, y) => (bottom: if y in (0, last) { 0.8pt + colour.navy } else { 0.4pt + colour.rule }),
      table.header(..part.rows.first().map(cell => text(weight: "bold", fill: colour.navy, spans(cell)))),
      ..part.rows.slice(1).map(row => row.map(cell => table.cell(breakable: tall, spans(cell)))).flatten(),
    ))
  } else if part.kind == "figure" {
    block(breakable: false, width: 100%, above: 1.5em, below: 1.6em, align(center, {
      image(part.image, width: part.width * 1mm, alt: part.alt)
      if part.label != "" { block(above: 0.8em, caption(part)) }
    }))
  } else if part.kind == "math" { math.equation(block: true, formula(part.math)) }
  else if part.kind == "code" { block(fill: colour.tint, inset: 0.9em, width: 100%, raw(part.source, block: true)) }
  else if part.kind == "rule" { line(length: 100%, stroke: 0.4pt + colour.rule) }
}

#set document(title: data.name)
#set text(font: data.fonts, size: if data.language == "zh" { 10.5pt } else { 11pt }, fill: colour.ink, lang: data.language, ligatures: false)
#show raw: set text(font: ("DejaVu Sans Mono", ..data.fonts))
#show math.equation: set text(font: ("New Computer Modern Math", ..data.fonts))
#set par(leading: if data.language == "zh" { 0.9em } else { 0.72em }, spacing: 1.3em)
#show heading: set text(fill: colour.navy, size: 10.5pt)
#show heading: set block(above: 18pt, below: 11pt)
#show heading.where(level: 1): set text(15pt)
#show heading.where(level: 1): set block(above: 24pt, below: 13pt)
#show heading.where(level: 2): set text(12pt)
// In brackets, a mark cannot be taken for a digit of the figure before it.
#set footnote(numbering: "[1]")
#set super(typographic: false, size: 0.7em)
#set footnote.entry(indent: 0pt, separator: line(length: 25%, stroke: 0.4pt + colour.rule))
#show footnote.entry: set text(8pt, fill: colour.muted)
#show outline.entry: set block(above: 0.9em)

#set page(
  paper: "a4",
  margin: (x: 25mm, y: 24mm),
  footer: context text(8.5pt, fill: colour.muted, grid(
    columns: (1fr, auto), gutter: 2em, data.footer, data.page.replace("{}", str(here().page())),
  )),
) if not data.bare
#set page(width: auto, height: auto, margin: 3pt, fill: none) if data.bare

#if data.title.len() > 0 {
  block(width: 100%, stroke: (bottom: 1.2pt + colour.navy), inset: (bottom: 13pt), below: 20pt, {
    set par(leading: 0.5em)
    text(23pt, weight: "bold", fill: colour.navy, spans(data.title))
    if data.subtitle.len() > 0 { block(above: 13pt, text(11.5pt, fill: colour.muted, spans(data.subtitle))) }
  })
}
#if data.contents > 0 { outline(title: data.contents-title, depth: data.contents, indent: 1.5em); pagebreak() }
#for part in data.blocks { shown(part) }
