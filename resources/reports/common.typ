// What both documents share. Strings are shown as they are: none may be passed to `eval`.
#let ink = rgb("#1d2733")
#let muted = rgb("#566273")
#let rule = rgb("#d5dae1")
#let signal = rgb("#0b62b3")
#let limit = rgb("#b4530a")
#let band = rgb("#dde2e9")

#let house-style(title, footer, body) = {
  set document(title: title, date: datetime.today())
  // The later fonts are Linux's, macOS's and Windows', for scripts that the first lacks.
  set text(size: 10.5pt, fill: ink, lang: "en", font: (
    "Libertinus Serif", "Noto Naskh Arabic", "Noto Serif CJK SC", "Noto Color Emoji",
    "Geeza Pro", "Songti SC", "Apple Color Emoji", "Segoe UI", "Microsoft YaHei", "Segoe UI Emoji",
  ))
  set smartquote(enabled: false)
  set page(paper: "a4", margin: (x: 2.2cm, top: 1.8cm, bottom: 2cm), footer: context {
    set text(size: 8.5pt, fill: muted)
    [#footer #h(1fr) Page #counter(page).display("1 of 1", both: true)]
  })
  show heading: set block(above: 1.4em, below: 0.7em)
  show heading: set text(size: 12.5pt)
  show heading.where(level: 2): set text(size: 11pt)
  show regex("[0-9a-f]{64}"): set text(font: "DejaVu Sans Mono", size: 7.4pt)
  // Lets a long path or address wrap.
  show regex("[!-~]{72,}"): long => long.text.clusters().chunks(12).map(part => box(part.join())).join()
  body
}

#let banner(accent, headline, sentences) = block(
  width: 100%, inset: 10pt, fill: accent.lighten(93%), stroke: (left: 3pt + accent), {
    set par(spacing: 0.85em, leading: 0.55em)
    text(size: 13pt, weight: "bold", headline)
    for sentence in sentences { par(sentence) }
  },
)

#let said(words) = text(dir: if words.rtl { rtl } else { ltr }, block(width: 100%, words.text))

#let facts(rows) = grid(
  columns: (3.6cm, 1fr),
  row-gutter: 0.7em,
  ..rows.map(((name, value)) => (text(fill: muted, name), value)).flatten(),
)

#let listing(columns, titles, rows) = table(
  columns: columns,
  stroke: (_, _) => (bottom: 0.5pt + rule),
  inset: (left: 0pt, right: 10pt, y: 5pt),
  table.header(..titles.map(title => text(fill: muted, size: 9.5pt, title))),
  ..rows.flatten(),
)

#let round-step(span) = {
  let unit = calc.pow(10.0, calc.floor(calc.log(calc.max(span / 6, 1))))
  int((1, 2, 5, 10).map(factor => factor * unit).find(step => step >= span / 6))
}

#let boundary-stroke = (paint: limit, thickness: 1.1pt, dash: "dashed")

// Each line is a name, a stroke and its scores, after the replies numbered in `replies`.
#let chart(replies, lines, decoys: (), crossing: none, width: 15.4cm, height: 4.6cm) = {
  let values = (lines.map(each => each.z), decoys).flatten()
  let (low, high) = (calc.min(-1, ..values) - 0.5, calc.max(..values) * 1.08)
  let last = replies.last()
  let x(reply) = width * reply / last
  let y(z) = height * (high - z) / (high - low)
  let points(zs) = replies.zip(zs).map(((reply, z)) => (x(reply), y(z)))
  let trace(at, stroke) = place(curve(stroke: stroke, curve.move(at.first()), ..at.map(curve.line)))
  let label(body) = text(size: 8.5pt, fill: muted, body)
  let key(mark, name) = [#box(baseline: -2pt, mark) #label(name) #h(1em)]

  pad(left: 1.1cm, bottom: 0.7cm, box(width: width, height: height, {
    let step = round-step(high - low)
    for z in range(calc.ceil(low / step) * step, calc.ceil(high), step: step) {
      place(dy: y(z), line(length: width, stroke: 0.4pt + rule))
      place(dx: -1.15cm, dy: y(z) - 3pt, box(width: 1cm, align(right, label[#z])))
    }
    for reply in range(0, last + 1, step: round-step(last)) {
      place(dx: x(reply) - 1cm, dy: height + 4pt, box(width: 2cm, align(center, label[#reply])))
    }
    place(dx: -1.35cm, dy: height / 2, rotate(-90deg, label[Score (Z)]))
    place(center, dy: height + 15pt, label[Replies])
    if decoys.len() > 0 {
      let (lows, highs) = (0, 1).map(side => points(decoys.map(pair => pair.at(side))))
      place(polygon(fill: band, ..lows, ..highs.rev()))
    }
    trace(((x(0), y(0)), (x(last), y(0))), 0.4pt + muted)
    for each in lines {
      let origin = if each.stroke == boundary-stroke { () } else { ((x(0), y(0)),) }
      trace(origin + points(each.z), each.stroke)
    }
    if crossing != none {
      let z = lines.first().z.at(replies.position(reply => reply == crossing))
      place(dx: x(crossing) - 3pt, dy: y(z) - 3pt, circle(radius: 3pt, fill: limit))
    }
  }))
  align(center, {
    for each in lines { key(line(length: 0.6cm, stroke: each.stroke), each.name) }
    if decoys.len() > 0 {
      key(move(dy: 2pt, rect(width: 0.6cm, height: 6pt, fill: band)), "The same replies under decoy keys")
    }
  })
}
