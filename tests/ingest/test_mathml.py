from xml.etree.ElementTree import fromstring

import pytest

from memorybot.ingest.mathml import formula

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
SUM = "<mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow>"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (f"<mn>2</mn>{HALF}", "2 1/2"),
        (f"<mfrac>{SUM}<mrow><mn>2</mn><mi>c</mi></mrow></mfrac>", "(a+b)/(2c)"),
        (f"<mfrac>{HALF}<mn>3</mn></mfrac>", "(1/2)/3"),
        ("<msup><mn>10</mn><mrow><mo>−</mo><mn>3</mn></mrow></msup><mn>5</mn>", "10^-3 5"),
        (
            f"<msup>{SUM}{SUM}</msup><mo>=</mo><msup><mi>𝑥</mi><mn>2</mn></msup><mo>+</mo><mn>1</mn>",
            "(a+b)^(a+b) = x^2+1",
        ),
        (f"<msup><mfenced>{SUM}</mfenced><mn>2</mn></msup>", "(a+b)^2"),
        ("<msqrt><mn>5</mn><mi>x</mi></msqrt><mo>+</mo><mroot><mn>8</mn><mn>3</mn></mroot>", "√(5x)+(8)^(1/3)"),
        ("<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><msub><mi>x</mi><mi>i</mi></msub>", "∑_i^n x_i"),
        ("<mi>sin</mi><mo>&#x2061;</mo><mn>2</mn><mo>&#x2062;</mo><mi>x</mi>", "sin 2x"),
        ("<mover><mi>x</mi><mo>¯</mo></mover><msup><mi>f</mi><mo>′</mo></msup>", "x\u0304f′"),
        ("<mo>(</mo><mfrac linethickness='0pt'><mn>5</mn><mn>2</mn></mfrac><mo>)</mo>", "(5; 2)"),
        ("<mtable>" + "<mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr>" * 2 + "</mtable>", "1, 2; 1, 2"),
        ("<mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts>", "^14 C"),
        (f"<semantics>{HALF}<annotation>1 over 2</annotation></semantics><mphantom><mn>9</mn></mphantom>", "1/2"),
        ("<mfrac><mn>1</mn></mfrac>", "1"),
        pytest.param("<mrow>" * 900 + "<mn>7</mn>" + "</mrow>" * 900, "7", id="deep"),
    ],
)
def test_a_formula_keeps_its_structure(markup, text):
    assert formula(fromstring(f'<math xmlns="http://www.w3.org/1998/Math/MathML">{markup}</math>')) == text
