const data = JSON.parse(document.getElementById("data").textContent);
const heading = data.graph ? "Layers" : "Accuracy";
document.title = `${heading} of ${data.model}`;
document.body.append(html("main", {},
  html("h1", {}, `${heading} of `, html("bdi", {}, data.model)),
  html("pre", {}, data.summary),
  data.graph ? networkPage(data) : evaluationPage(data),
  html("footer", {}, `Written by Ferry ${data.version}.`)));
