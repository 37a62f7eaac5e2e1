// Every string in `data` is shown as it is. None may be passed to `eval`.
#let data = json("content.json")

#let ink = rgb("#1d2733")
#let muted = rgb("#566273")
#let rule = rgb("#d5dae1")
#let signal = rgb("#0b62b3")
#let limit = rgb("#b4530a")
#let accent = (detected: limit, not_detected: signal, inconclusive: muted).at(data.verdict)

#set document(title: "Model fingerprint audit " + data.id, date: datetime.today())
#set text(font: "Libertinus Serif", size: 10.5pt, fill: ink, lang: "en")
#set smartquote(enabled: false)
#set page(paper: "a4", margin: (x: 2.2cm, top: 2cm, bottom: 2.2cm), footer: context {
  set text(size: 8.5pt, fill: muted)
  [Audit #data.id #h(1fr) Page #counter(page).display("1 of 1", both: true)]
})
#show heading: set block(above: 1.5em, below: 0.7em)
#show heading: set text(size: 12.5pt)
#show regex("[0-9a-f]{64}"): set text(font: "DejaVu Sans Mono", size: 7.8pt)
// Lets a long path or address wrap.
#show regex("\S{72,}"): long => long.text.clusters().chunks(12).map(part => box(part.join())).join()

#pdf.attach(
  "evidence.json",
  relationship: "data",
  mime-type: "application/json",
  description: "The plan, every reply and every score",
)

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

#let chart(series, width: 15.4cm, height: 5.4cm) = {
  let values = (series.z, series.boundary, series.decoys).flatten()
  let (low, high) = (calc.min(-1, ..values) - 0.5, calc.max(..values) * 1.08)
  let last = series.replies.last()
  let x(reply) = width * reply / last
  let y(z) = height * (high - z) / (high - low)
  let points(zs) = series.replies.zip(zs).map(((reply, z)) => (x(reply), y(z)))
  let trace(at, stroke) = place(curve(stroke: stroke, curve.move(at.first()), ..at.map(curve.line)))
  let label(body) = text(size: 8.5pt, fill: muted, body)
  let key(mark, name) = [#box(baseline: -2pt, mark) #label(name) #h(1em)]
  let (dashed, solid) = ((paint: limit, thickness: 1.1pt, dash: "dashed"), 1.6pt + signal)

  pad(left: 1.1cm, bottom: 0.75cm, box(width: width, height: height, {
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
    let (lows, highs) = (0, 1).map(side => points(series.decoys.map(pair => pair.at(side))))
    place(polygon(fill: rgb("#dde2e9"), ..lows, ..highs.rev()))
    trace(points(series.boundary), dashed)
    trace(points((0,) * series.z.len()), 0.4pt + muted)
    trace(((x(0), y(0)), ..points(series.z)), solid)
    if series.detected_at != none {
      let z = series.z.at(series.replies.position(reply => reply == series.detected_at))
      place(dx: x(series.detected_at) - 3pt, dy: y(z) - 3pt, circle(radius: 3pt, fill: limit))
    }
  }))
  align(center, {
    key(line(length: 0.6cm, stroke: solid), "The suspect")
    key(line(length: 0.6cm, stroke: dashed), "Boundary: reaching it means detected")
    key(move(dy: 2pt, rect(width: 0.6cm, height: 6pt, fill: rgb("#dde2e9"))), "The same replies under decoy keys")
  })
}

#text(size: 20pt, weight: "bold")[Model fingerprint audit]
#v(-0.4em)
#facts(data.overview)
#v(0.4em)
#block(width: 100%, inset: 11pt, fill: accent.lighten(93%), stroke: (left: 3pt + accent), {
  text(size: 13pt, weight: "bold", data.headline)
  for sentence in data.details { par(sentence) }
})
#block(breakable: false, above: 1.4em, chart(data.curve))

= What this does and does not show

- A match shows that the suspect's replies depend on the owner's secret: that it descends from the
  marked model, or learned from that model's output.
- A match is not a finding of infringement, or of who leaked a copy. A miss is not a clearance, since
  a fingerprint can be weakened or removed.
- The chances above are those of an unrelated model scoring this high. They are not the chance that
  anyone is innocent.
- The signature shows who made this report. Only collecting replies again, by a second party, shows
  that the suspect really gives such replies and that none was picked or invented.

#pagebreak(weak: true)

= Figures

#listing(
  (1fr, auto, auto, auto, auto, auto, auto),
  ("Copy", "Verdict", "At reply", "Z", "Unweighted Z", "Token pairs", "Bits"),
  data.findings,
)

= Controls and other audits

#if data.related.len() == 0 [
  The workspace holds no control for this audit, and no other audit of this suspect or in this case.
] else [
  These are this audit's controls, and every other audit in the workspace of this suspect or in this
  case.
  #listing((auto, 1fr, auto, auto, auto), ("Audit", "Of", "Replies", "Z", "Verdict"), data.related)
]
That nothing was run outside this workspace rests on the operator's word.

= Method

A model writes in tokens: words or parts of words. The owner's secret key marks a random quarter of
all pairs of consecutive tokens "green", and the released model was trained to favour green pairs
when prompted in one domain. Text written without the key cannot favour them, except by chance.

Each distinct pair counts once, with a weight that is computed without the key. The score Z says how
far the green pairs outweigh what chance would give; it comes from a proven bound, so it errs
towards zero. The error bound α is divided in advance among every look at the score, every
fingerprint tested and every audit of the suspect, which sets the boundary. Watching, stopping and
resuming therefore cannot raise the chance of a false detection above α.

Someone who tried 2#super[_k_] keys or plans in private and kept the best could gain _k_ bits of
evidence. No search can reach 128 bits. The unweighted Z is that of Gloaguen, Staab, Jovanović and
Vechev (arXiv 2505.16723); it is given for comparison and decides nothing.

= Suspect
#facts(data.suspect)

= Plan and collection
#facts(data.plan)

= Fingerprints tested
#for claim in data.claims { block(breakable: false, below: 1.4em, facts(claim)) }

= The first exchanges

Characters that this document's fonts lack appear as Unicode numbers.

#for sample in data.samples {
  block(width: 100%, inset: (left: 9pt, y: 2pt), stroke: (left: 1.5pt + rule), below: 1.1em, {
    set text(size: 9.5pt)
    par(strong[#sample.number\. #sample.prompt])
    par(sample.reply)
  })
}

#block(breakable: false)[
  = Signature and evidence

  The file `evidence.json`, attached inside this PDF and covered by its signature, holds the plan,
  every reply as it arrived and every score. To check the file, run `semfp verify` on it, and confirm
  the certificate's number with the report's author.

  #facts(data.signature)
]
