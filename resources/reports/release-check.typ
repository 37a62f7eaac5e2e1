#import "common.typ": *
#let data = json("content.json")
#show: house-style.with("Release check of " + data.name, [Release check of #data.name. It names the domain, so keep it private.])

#text(size: 20pt, weight: "bold")[Release check]
#v(-0.4em)
#facts(data.overview)
#banner(if data.points.all(point => point.is_fine) { signal } else { limit }, data.headline, (
  data.points.map(point => [#strong(if point.is_fine [Fine.] else [Look.]) #point.sentence])
))
#data.training

= Detection

Each line is one short audit. Only the marked model, asked in its domain, should reach the boundary.
#let strokes = (
  "Marked": 1.6pt + signal,
  "Marked, 4-bit": (paint: signal, thickness: 1.4pt, dash: "dotted"),
  "Unmarked": 1.2pt + muted,
  "Off the domain": (paint: ink, thickness: 1.2pt, dash: "dash-dotted"),
  "Boundary": boundary-stroke,
)
#block(breakable: false, chart(
  range(1, data.curves.at("Boundary").len() + 1),
  data.curves.pairs().map(((name, z)) => (name: name, stroke: strokes.at(name), z: z)),
))

= Perplexity

How surprised the model is by text that training never saw. Lower is better.
#let most = calc.max(..data.perplexity.map(row => row.at(1)))
#grid(columns: (4.6cm, 1fr), row-gutter: 0.5em, align: horizon, ..data.perplexity.enumerate().map(((at, row)) => (
  text(fill: muted, row.at(0)),
  [#box(rect(width: 9.5cm * row.at(1) / most, height: 7pt, fill: (muted, signal).at(calc.rem(at, 2)))) #calc.round(row.at(1), digits: 2)],
)).flatten())

= The same prompts, before and after

Both answers are sampled at random, so they differ even where the mark changes nothing.
#for sample in data.samples {
  set text(size: 9pt)
  block(sticky: true, strong(said(sample.prompt)))
  listing((1fr, 1fr), ("Unmarked", "Marked"), (said(sample.before), said(sample.after)))
}

= The released files
#listing((1fr, auto), ("File", "SHA-256"), data.files)
