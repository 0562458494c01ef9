// Questions that a person must answer before something that cannot be undone.

export function answered(dialog) {
  // The second half of a double click on the button that opened it is no answer.
  dialog.onclick = ({ target, detail }) => {
    if (target.matches("button") && detail < 2) dialog.close(target.value);
  };
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

export function confirmed(verb, question, consequence) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("p").textContent = consequence;
  dialog.querySelector(".danger").textContent = verb;
  return answered(dialog);
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
