async function show(billing) {
  const plans = await (await fetch("plans.json")).json();
  const other = billing === "monthly" ? "yearly" : "monthly";
  const cards = plans.map(plan => `
    <h2>${plan.name}</h2>
    <p>$${plan[billing]} an agent a month, billed ${billing}. ${plan.sso ? "With" : "No"} single sign-on.</p>`);
  document.querySelector("#app").innerHTML = `
    <h1>Tidewell help desk</h1>
    <button onclick="show('${other}')">Show ${other} billing</button>
    ${cards.join("")}
    <p>No minimum number of agents. Data is kept in Canada.</p>
    <footer>An invented company.</footer>`;
}

show("monthly");
