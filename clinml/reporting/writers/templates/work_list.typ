#import "common.typ": *
#set document(title: "Work list", keywords: "clinml work list")
#set page(
  paper: "a4", margin: (x: 14mm, top: 12mm, bottom: 22mm), footer-descent: 3mm,
  footer: context aside[#data.model #data.disclaimer #h(1fr) #box[Page #counter(page).display("1 of 1", both: true)]],
)
#set text(font: data.fonts, size: 8pt, lang: "en")

#text(size: 16pt, weight: "bold")[Work list] #h(1fr) #data.byline
#par[*#data.summary* #data.remarks]
#par[*Next, for those who screen positive:* #data.next]
#set table.cell(breakable: false)
#table(
  columns: (auto, 3fr, 2fr, 10fr, auto), stroke: rules, inset: (x: 4pt, y: 3.2pt), align: horizon,
  table.header(..data.header.slice(0, 2).map(strong), table.cell(colspan: 2)[*#data.header.at(2), and its main reasons*], strong[Seen]),
  ..data.rows.map(((rank, who, risk, reasons, note)) => (
    rank, strong(who), strong(risk), if note == "" { reasons } else [#reasons \ #aside(note)], box(width: 3.5mm, height: 3.5mm, stroke: 0.6pt),
  )).flatten(),
)
#par(aside(data.cautions.join(" ")))
