/**
 * A number as text with no exponent.
 *
 * @NApiVersion 2.1
 */
define([], () => {
  function plain(number) {
    const [, sign, whole, fraction = '', exponent] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(String(number));
    if (!exponent) {
      return String(number);
    }
    const digits = whole + fraction;
    const point = whole.length + Number(exponent);
    return sign + (point > 0 ? digits.padEnd(point, '0') : `0.${'0'.repeat(-point)}${digits}`);
  }

  return { plain };
});
