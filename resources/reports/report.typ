#import "common.typ": *
#let data = json("content.json")
#let accent = (detected: limit, not_detected: signal, inconclusive: muted).at(data.verdict)
#show: house-style.with("Model fingerprint audit " + data.id, [Audit #data.id])

#pdf.attach(
  "evidence.json",
  relationship: "data",
  mime-type: "application/json",
  description: "The plan, every reply and every score",
)

#text(size: 20pt, weight: "bold")[Model fingerprint audit]
#v(-0.4em)
#facts(data.overview)
#banner(accent, data.headline, data.details)
#block(breakable: false, above: 1.2em, chart(
  data.curve.replies,
  (
    (name: "The suspect", stroke: 1.6pt + signal, z: data.curve.z),
    (name: "Boundary: reaching it means detected", stroke: boundary-stroke, z: data.curve.boundary),
  ),
  decoys: data.curve.decoys,
  crossing: data.curve.detected_at,
))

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
    [Query #sample.number]
    strong(said(sample.prompt))
    said(sample.reply)
  })
}

#block(breakable: false)[
  = Signature and evidence

  The file `evidence.json`, attached inside this PDF and covered by its signature, holds the plan,
  every reply as it arrived and every score. To check the file, run `semfp verify` on it, and confirm
  the certificate's number with the report's author.

  #facts(data.signature)
]
