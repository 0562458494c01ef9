// Questions that a person must answer before something that cannot be undone.

// Gives the value of the button that was pressed.
export function chosen(dialog) {
  // The second half of a double click on the button that opened it is no answer.
  dialog.onclick = ({ target, detail }) => {
    if (target.matches("button[value]") && detail < 2) dialog.close(target.value);
  };
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue)));
}

export const answered = async (dialog) => (await chosen(dialog)) === "yes";

export function confirmed(verb, question, consequence, look = "danger") {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("p").textContent = consequence;
  Object.assign(dialog.querySelector("[value=yes]"), { textContent: verb, className: look });
  return answered(dialog);
}

export function closeDialogs(which = "dialog") {
  for (const dialog of document.querySelectorAll(which)) dialog.close();
}
